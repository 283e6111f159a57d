"""Opens a ROS 2 or ROS 1 bag without ROS, whether whole, damaged or cut short."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from rosbags.highlevel import AnyReader

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.bags.message_types import known_message, known_types
from aerial_track_range.readers.bags.recovery import Salvage, storage_files

_log = logging.getLogger(__name__)

_Stored = tuple[str, int, Callable[[], Any]]
"""A message's topic, its time of recording, and the call that decodes it."""


def is_bag(path: Path) -> bool:
    """A folder that lost power before it got its metadata.yaml holds nothing but its storage."""
    if not path.is_dir():
        return bool(storage_files(path))
    bare = all(".mcap" in each.name or ".db3" in each.name for each in path.glob("[!.]*"))
    return (path / "metadata.yaml").is_file() or (bare and bool(storage_files(path)))


def bag_reader(path: Path) -> AnyReader:
    return AnyReader([path], default_typestore=known_types())


class BagFile:
    """`types` and `counts` are by topic, and leave out topics without messages.

    A bag without a usable index is not `whole`, and is read from end to end. If it is also `cut`,
    messages are missing from it and nothing says how many. `lost` counts by topic the messages
    that the bag lists and `messages` did not find.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.whole, self.cut = path, True, False
        self.counts: Counter[str] = Counter()
        self.lost: Counter[str] = Counter()
        try:
            with bag_reader(path) as reader:
                types = {each.topic: each.msgtype for each in reader.connections}
                self.counts += {name: each.msgcount for name, each in reader.topics.items()}
                self.types = {topic: types[topic] for topic in self.counts}
                self.seconds = reader.duration / NS
            return
        except Exception as error:  # each storage format has errors of its own
            cause = "its index is damaged" if isinstance(error, MemoryError) else str(error)
        self._survey(cause)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The topic, the time of recording and the message, in the order of recording.

        The message is None where it cannot be decoded.
        """
        found: Counter[str] = Counter()
        for topic, recorded_ns, decode in self._stored(topics) if topics else ():
            found[topic] += 1
            try:
                message = decode()
            except Exception:  # the decoders are generated code, and fail wherever they stand
                message = None
            yield topic, recorded_ns, message
        self.lost |= Counter({topic: self.counts[topic] for topic in topics}) - found

    def _survey(self, cause: str) -> None:
        self.whole, self.types, self.counts = False, {}, Counter()
        salvage, first_ns = Salvage(self.path), None
        for record in salvage.records():
            self.types[record.topic] = record.kind
            self.counts[record.topic] += 1
            first_ns = first_ns or record.recorded_ns
            self.seconds = (record.recorded_ns - first_ns) / NS
        if not self.types:
            raise InputError(f"{self.path} cannot be read as a bag: {cause}")
        listed = _listed_counts(self.path)
        self.cut, missing = salvage.damaged and not listed, listed - self.counts
        self.counts |= listed
        if salvage.damaged or missing:
            _log.warning(
                "%s was cut short or is damaged. What can be read of it spans %.1f s.",
                self.path,
                self.seconds,
            )

    def _stored(self, topics: Collection[str]) -> Iterator[_Stored]:
        """The library stops at the first damaged chunk, so the rest is salvaged."""
        reached_ns: dict[str, int] = {}
        if self.whole:
            try:
                for stored in self._indexed(topics):
                    reached_ns[stored[0]] = stored[1]
                    yield stored
                return
            except Exception as error:
                _log.warning("%s is damaged, so some of it is left out: %.200s", self.path, error)
        salvage = Salvage(self.path)
        for record in salvage.records():
            if record.topic in topics and record.recorded_ns > reached_ns.get(record.topic, -1):
                yield record.topic, record.recorded_ns, partial(salvage.message, record)

    def _indexed(self, topics: Collection[str]) -> Iterator[_Stored]:
        with bag_reader(self.path) as reader:
            wanted = [each for each in reader.connections if each.topic in topics]
            for each, recorded_ns, data in reader.messages(wanted) if wanted else ():
                # A recorder writes the definitions that it finds, which may be some or none.
                defined = each.msgdef.data or not reader.is2
                decode = reader.deserialize if defined else known_message
                yield each.topic, recorded_ns, partial(decode, data, each.msgtype)


def _listed_counts(path: Path) -> Counter[str]:
    """The number of messages on each topic by a ROS 2 bag's metadata, where that can be read."""
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        listing = yaml.safe_load((path / "metadata.yaml").read_bytes())
        topics = listing["rosbag2_bagfile_information"]["topics_with_message_count"]
        return Counter({t["topic_metadata"]["name"]: int(t["message_count"]) for t in topics})
    return Counter()
