"""A ROS 2 or ROS 1 bag, read without ROS. Topics are found by their type."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.typesys import Stores, get_typestore

from aerial_track_range.errors import InputError
from aerial_track_range.frame import LOOKAHEAD_NS, NS, Frame
from aerial_track_range.recordings.bag_images import bag_image
from aerial_track_range.recordings.fields import stamp_ns
from aerial_track_range.recordings.sensor_feed import SensorFeed
from aerial_track_range.settings import Settings

ROLES = {
    "image": ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"),
    "camera_info": ("sensor_msgs/msg/CameraInfo",),
    "odometry": ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"),
    "imu": ("sensor_msgs/msg/Imu",),
    "fix": ("sensor_msgs/msg/NavSatFix",),
    "range": ("sensor_msgs/msg/Range",),
    "gimbal": ("mavros_msgs/msg/GimbalDeviceAttitudeStatus",),
}
# MAVROS publishes several topics of these types; these are the ones meant.
_MAVROS = {
    "odometry": ("/local_position/odom", "/local_position/pose"),
    "fix": ("/global_position/global",),
}

_log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in (".bag", ".mcap", ".db3") or (path / "metadata.yaml").is_file()


def bag_reader(path: Path) -> AnyReader:
    return AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))


@contextmanager
def opened_bag(path: Path) -> Iterator[AnyReader]:
    """For a first look, which refuses what is not a bag."""
    try:
        with bag_reader(path) as reader:
            yield reader
    except (AnyReaderError, OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a bag: {error}") from error


class Bag:
    """Each image is held back for 0.25 s of the recording, for the navigation around it."""

    def __init__(self, path: Path, settings: Settings, chosen: Mapping[str, str]) -> None:
        self._path, self._feed = path, SensorFeed(settings, _log.warning)
        self._skipping = False
        self._roles = bag_topics(path, chosen)
        with opened_bag(path) as reader:
            self._roles |= {t: "moving_transforms" for t in reader.topics if t.endswith("/tf")}
            self.count = sum(
                c.msgcount for c in reader.connections if self._roles.get(c.topic) == "image"
            )
            self.fps = float(np.clip(round(self.count * NS / max(reader.duration, 1)), 1, 120))

    def frames(self) -> Iterator[Frame]:
        waiting: deque[tuple[int, int, Any]] = deque()
        number = 0
        for role, recorded_ns, message in self._messages():
            looped = role == "odometry" and stamp_ns(message) < self._feed.odometry_ns - NS
            while waiting and (looped or recorded_ns > waiting[0][0] + LOOKAHEAD_NS):
                yield from self._frame(*waiting.popleft()[1:])
            if role == "image":
                number += 1
                waiting.append((recorded_ns, number, message))
            else:
                getattr(self._feed, f"on_{role}")(message)
        for _, number, message in waiting:
            yield from self._frame(number, message)

    def _messages(self) -> Iterator[tuple[str, int, Any]]:
        with bag_reader(self._path) as reader:
            # A latched transform holds from the start, whenever the recorder happened to get it.
            static = [c for c in reader.connections if c.topic.endswith("tf_static")]
            wanted = [c for c in reader.connections if c.topic in self._roles]
            try:
                for connections in filter(None, (static, wanted)):
                    for connection, recorded_ns, data in reader.messages(connections):
                        message = reader.deserialize(data, connection.msgtype)
                        yield self._roles.get(connection.topic, "transforms"), recorded_ns, message
            except Exception as error:  # each storage format has errors of its own
                _log.warning("%s is damaged, so the rest of it is left out: %s", self._path, error)

    def _frame(self, number: int, message: Any) -> Iterator[Frame]:
        try:
            image = bag_image(message)
        except InputError as error:
            if not self._skipping:
                _log.warning(
                    "Image %d cannot be decoded, so it and any like it are left out: %s",
                    number,
                    error,
                )
            self._skipping = True
            return
        sensors = self._feed.take(
            stamp_ns(message), message.header.frame_id, (image.shape[1], image.shape[0])
        )
        yield Frame(number, stamp_ns(message), image, sensors)


def bag_topics(path: Path, chosen: Mapping[str, str]) -> dict[str, str]:
    """The role of each topic that is used."""
    with opened_bag(path) as reader:
        types = {connection.topic: connection.msgtype for connection in reader.connections}
    topics: dict[str, str] = {}
    for role, accepted in ROLES.items():
        fitting = sorted(topic for topic, kind in types.items() if kind in accepted)
        option = f"--{role.replace('_', '-')}-topic"
        if role in chosen:
            if chosen[role] not in fitting:
                raise InputError(
                    f"{option} {chosen[role]} is not such a topic in {path}, which has: "
                    f"{', '.join(fitting) or 'none'}."
                )
            fitting = [chosen[role]]
        elif role == "camera_info":
            fitting = [
                t for t in fitting if topics["image"].startswith(t.rpartition("/")[0] + "/")
            ] or fitting
        elif role in _MAVROS:
            usual = ([t for t in fitting if t.endswith(ending)] for ending in _MAVROS[role])
            best_type = [topic for topic in fitting if types[topic] == accepted[0]]
            fitting = next(filter(None, usual), best_type or fitting)
        elif role == "imu":
            fitting = [topic for topic in fitting if topic.endswith("/imu/data")][:1]
        if len(fitting) > 1:
            raise InputError(
                f"{path} has several {role} topics: {', '.join(fitting)}. Choose one with {option}."
            )
        if fitting:
            topics[role] = fitting[0]
        elif role == "image":
            raise InputError(f"{path} has no image topic (sensor_msgs Image or CompressedImage).")
    return {topic: role for role, topic in topics.items()}
