"""Opens a ROS 2 or ROS 1 bag without ROS, whether whole or cut short."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from aerial_track_range.errors import InputError
from aerial_track_range.frame import NS
from aerial_track_range.recordings.cut_bags import Salvage, storage_files

_log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    """A folder that lost power before it got its metadata.yaml holds nothing but its storage."""
    if not path.is_dir():
        return bool(storage_files(path))
    bare = all(".mcap" in each.name or ".db3" in each.name for each in path.glob("[!.]*"))
    return (path / "metadata.yaml").is_file() or (bare and bool(storage_files(path)))


def bag_reader(path: Path) -> AnyReader:
    return AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))


class BagFile:
    """`types` and `counts` are by topic. A bag that was never closed is read from end to end."""

    def __init__(self, path: Path) -> None:
        self.path, self.whole = path, True
        self.counts: Counter[str] = Counter()
        try:
            with bag_reader(path) as reader:
                self.types = {each.topic: each.msgtype for each in reader.connections}
                self.counts.update({name: each.msgcount for name, each in reader.topics.items()})
                self.seconds = reader.duration / NS
        except Exception as error:  # each storage format has errors of its own
            self.whole, self.types, first_ns = False, {}, None
            for record in Salvage(path).records():
                self.types[record.topic] = record.kind
                self.counts[record.topic] += 1
                first_ns = first_ns or record.recorded_ns
                self.seconds = (record.recorded_ns - first_ns) / NS
            if not self.types:
                raise InputError(f"{path} cannot be read as a bag: {error}") from error
            _log.warning("%s was cut short. Its first %.1f s can be read.", path, self.seconds)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The topic, the time of recording and the message, in the order of recording."""
        if not topics:
            return
        try:
            if self.whole:
                with bag_reader(self.path) as reader:
                    wanted = [each for each in reader.connections if each.topic in topics]
                    for each, recorded_ns, data in reader.messages(wanted):
                        yield each.topic, recorded_ns, reader.deserialize(data, each.msgtype)
            else:
                salvage = Salvage(self.path)
                for record in salvage.records():
                    if record.topic in topics:
                        yield record.topic, record.recorded_ns, salvage.message(record)
        except Exception as error:
            _log.warning("%s is damaged, so the rest of it is left out: %s", self.path, error)
