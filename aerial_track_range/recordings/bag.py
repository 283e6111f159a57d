"""A ROS 2 or ROS 1 bag as frames, each with the sensors' messages around it."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from aerial_track_range.errors import InputError
from aerial_track_range.frame import LOOKAHEAD_NS, NS, Frame
from aerial_track_range.recordings.bag_files import BagFile
from aerial_track_range.recordings.bag_images import bag_image
from aerial_track_range.recordings.bag_topics import bag_topics
from aerial_track_range.recordings.fields import stamp_ns
from aerial_track_range.recordings.sensor_feed import SensorFeed
from aerial_track_range.settings import Settings

_log = logging.getLogger(__name__)


class Bag:
    """Each image is held back for 0.25 s of the recording, for the navigation around it."""

    def __init__(self, path: Path, settings: Settings, chosen: Mapping[str, str]) -> None:
        self.file, self._feed = BagFile(path), SensorFeed(settings, _log.warning)
        self.skipped: Counter[str] = Counter()
        self._roles = bag_topics(self.file, chosen)
        self.topics = {role: topic for topic, role in self._roles.items()}
        self._roles |= {t: "moving_transforms" for t in self.file.types if t.endswith("/tf")}
        self.count = self.file.counts[self.topics["image"]]
        self.fps = float(np.clip(round(self.count / max(self.file.seconds, 1e-9)), 1, 120))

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
        # A latched transform holds from the start, whenever the recorder happened to get it.
        static = [topic for topic in self.file.types if topic.endswith("tf_static")]
        for topics in (static, self._roles):
            for topic, recorded_ns, message in self.file.messages(topics):
                yield self._roles.get(topic, "transforms"), recorded_ns, message

    def _frame(self, number: int, message: Any) -> Iterator[Frame]:
        try:
            image = bag_image(message)
        except InputError as error:
            if not self.skipped["frames"]:
                _log.warning(
                    "Image %d cannot be decoded, so it and any like it are left out: %s",
                    number,
                    error,
                )
            self.skipped["frames"] += 1
            return
        sensors = self._feed.take(
            stamp_ns(message), message.header.frame_id, (image.shape[1], image.shape[0])
        )
        yield Frame(number, stamp_ns(message), image, sensors)
