"""The pad as the landing target that MAVROS passes to the autopilot."""

import math
from collections.abc import Iterator
from importlib import util
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ament_index_python.packages import get_package_share_directory

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.landing_watch import PadPlace
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.make import make, message_type
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.world_messages import pose_message

_KIND = "mavros_msgs/LandingTarget"
# MAVLink's own numbers. The message's constant LOCAL_NED is wrong.
_LOCAL_NED, _BODY_FRD, _VISION_FIDUCIAL, _VISION_OTHER = 1, 12, 2, 3
# ArduPilot turns the target into the world by its attitude of PLND_LAG ago, which is at most
# 0.25 s. PX4's target is a place in the world, where only the verdict on the zone grows old.
_OLDEST_S = {"ardupilot": 0.25, "px4": 1.0}
# Older ones convert every target as if it were east, north, up, which swaps forward and right.
_FIRST_MAVROS_WITH_BODY_FRAME = (2, 10)


class LandingTargetOutput:
    """Publishes for the autopilot that the setting `landing_target` names."""

    def __init__(self, node: Stage) -> None:
        self._node, self._autopilot = node, node.settings.landing_target
        if not util.find_spec("mavros_msgs"):
            raise InputError("The setting landing_target needs the package mavros_msgs.")
        if self._autopilot == "ardupilot":
            _refuse_old_mavros()
        self._publisher = node.create_publisher(message_type(_KIND), "landing_target", QUEUE)
        self._withheld_age_s: float | None = None
        node.health.warnings.append(self._check)

    def publish(self, world_header: Any, place: PadPlace) -> None:
        """`world_header` has the image's stamp. A target that is too old is withheld."""
        message = self._message(world_header, place)
        age_s = (self._node.get_clock().now().nanoseconds - stamp_ns(message)) / NS
        self._node.health.values["target_age_ms"] = age_s * 1000
        if abs(age_s) <= _OLDEST_S[self._autopilot]:
            self._publisher.publish(message)
        else:
            self._withheld_age_s = age_s

    def _message(self, world_header: Any, place: PadPlace) -> Any:
        px4 = self._autopilot == "px4"
        forward, left, up = place.in_body_m.tolist()
        in_body = make("std_msgs/Header", stamp=world_header.stamp, frame_id="base_link")
        return make(
            _KIND,
            header=world_header if px4 else in_body,
            frame=_LOCAL_NED if px4 else _BODY_FRD,
            angle=[math.atan2(-left, -up), math.atan2(-forward, -up)],
            distance=math.hypot(forward, left, up),
            pose=pose_message(place.position_m if px4 else place.in_body_m),
            type=_VISION_FIDUCIAL if self._node.settings.pad_marker else _VISION_OTHER,
        )

    def _check(self) -> Iterator[tuple[str, str]]:
        age_s, self._withheld_age_s = self._withheld_age_s, None
        if age_s is not None:
            yield (
                "old target",
                f"A landing target was withheld: it was {age_s:.2f} s old, and the limit is "
                f"{_OLDEST_S[self._autopilot]:g} s. Use preset:=realtime, smaller images or a "
                "camera with less delay, and check that the camera is on this computer's clock.",
            )


def _refuse_old_mavros() -> None:
    """MAVROS's packages are released together, so that of its messages gives the version."""
    manifest = Path(get_package_share_directory("mavros_msgs"), "package.xml")
    version = ElementTree.parse(manifest).findtext("version", "").strip()
    if tuple(map(int, version.split("."))) < _FIRST_MAVROS_WITH_BODY_FRAME:
        raise InputError(
            f"A landing target for ArduPilot needs MAVROS 2.10 or newer. This is {version}, "
            "which would swap the target's axes."
        )
