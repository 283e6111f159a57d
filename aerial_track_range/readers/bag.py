"""A ROS 2 or ROS 1 bag as frames, each with the sensors' messages around it."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.navigation.readings import LOOKAHEAD_NS
from aerial_track_range.navigation.sensor_feed import SensorFeed
from aerial_track_range.readers.bags.files import BagFile
from aerial_track_range.readers.bags.image_messages import image_of
from aerial_track_range.readers.bags.topics import bag_topics
from aerial_track_range.readers.resources import read_rig
from aerial_track_range.settings import Settings

_TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

_log = logging.getLogger(__name__)


class Bag:
    """Each image is held back for 0.25 s of the recording, for the navigation around it."""

    def __init__(self, path: Path, settings: Settings, chosen: Mapping[str, str]) -> None:
        self.file, self._feed = BagFile(path), SensorFeed(read_rig(settings), _log.warning)
        self.skipped = self._feed.skipped
        self._roles = bag_topics(self.file, chosen)
        self.topics = {role: topic for topic, role in self._roles.items()}
        self._transform_topics = [t for t, kind in self.file.types.items() if kind in _TRANSFORMS]
        self._roles |= {t: "moving_transforms" for t in self._transform_topics if t.endswith("/tf")}
        self.count = self.file.counts[self.topics["image"]]
        self.fps = float(np.clip(round(self.count / max(self.file.seconds, 1e-9)), 1, 120))

    def frames(self) -> Iterator[Frame]:
        waiting: deque[tuple[int, int, Any]] = deque()
        number = 0
        for role, recorded_ns, message in self._messages():
            number += role == "image"  # one that is skipped keeps its number
            if message is None:
                self._skip(role, "it cannot be decoded")
                continue
            looped = role == "odometry" and stamp_ns(message) < self._feed.odometry_ns - NS
            while waiting and (looped or recorded_ns > waiting[0][0] + LOOKAHEAD_NS):
                yield from self._frame(*waiting.popleft()[1:])
            if role == "image":
                waiting.append((recorded_ns, number, message))
            else:
                getattr(self._feed, f"on_{role}")(message)
        for _, number, message in waiting:
            yield from self._frame(number, message)
        for topic, count in self.file.lost.items():
            self._skip(self._roles.get(topic, "transforms"), "it is missing from the file", count)
        if self.file.cut:
            self.skipped["frames"] += 1

    def _messages(self) -> Iterator[tuple[str, int, Any]]:
        # A latched transform holds from the start, whenever the recorder happened to get it.
        static = [topic for topic in self._transform_topics if topic.endswith("tf_static")]
        for topics in (static, self._roles):
            for topic, recorded_ns, message in self.file.messages(topics):
                yield self._roles.get(topic, "transforms"), recorded_ns, message

    def _frame(self, number: int, message: Any) -> Iterator[Frame]:
        try:
            image = image_of(message)
        except InputError as error:
            self._skip("image", str(error))
            return
        sensors = self._feed.take(
            stamp_ns(message), message.header.frame_id, (image.shape[1], image.shape[0])
        )
        yield Frame(number, stamp_ns(message), image, sensors)

    def _skip(self, role: str, cause: str, count: int = 1) -> None:
        kind = "frames" if role == "image" else f"{role.removeprefix('moving_')} messages"
        if not self.skipped[kind]:
            _log.warning("One of the %s is left out, as are any like it: %s.", kind, cause)
        self.skipped[kind] += count
