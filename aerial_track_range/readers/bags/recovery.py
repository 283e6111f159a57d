"""Reads the records of a bag without its index: one that lost power, or is damaged."""

import bz2
import io
import re
import sqlite3
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import lz4.frame
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype

from aerial_track_range.readers.bags.message_types import known_message

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LARGEST_RECORD = 2**30
_MCAP_HEADER, _MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 1, 3, 4, 5, 6
_MCAP_DATA_END = 15
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CHUNK_INFO, _ROS1_CONNECTION = b"\2", b"\5", b"\6", b"\7"
_ROS1_OTHERS = (b"\3", b"\4")  # the bag's header, and a chunk's index
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"zstd": zstd.ZstdDecompressor,
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}
# The ways in which a format's bytes can stop making sense.
_NONSENSE = (
    *(struct.error, LookupError, ValueError, TypeError, RuntimeError, OSError),
    *(sqlite3.Error, zstd.ZstdError),
)


class Record(NamedTuple):
    topic: str
    kind: str
    definition: str
    recorded_ns: int
    data: bytes


def storage_files(path: Path) -> list[Path]:
    """In the order of recording, with _9 before _10."""
    paths = sorted(path.iterdir(), key=lambda p: (len(p.name), p.name)) if path.is_dir() else [path]
    suffixes = (".mcap", ".db3") if path.is_dir() else (".mcap", ".db3", ".bag", ".active")
    files = [each for each in paths if each.suffix.lower() in suffixes]
    # A folder of unrelated bags is not one bag.
    return files if len({re.sub(r"_\d+$", "", each.stem) for each in files}) == 1 else []


class Salvage:
    """After `records` has ended, `damaged` says whether any may have been missed."""

    def __init__(self, path: Path) -> None:
        self._paths, self._ros1 = storage_files(path), path.suffix.lower() in (".bag", ".active")
        self._store = get_typestore(Stores.EMPTY)
        self._schemas: dict[int, tuple[str, str]] = {}
        self._channels: dict[Any, tuple[str, str, str]] = {}
        self.damaged = self._ended = False

    def records(self) -> Iterator[Record]:
        for path in self._paths:
            self._ended = False
            with self._noting_damage(), path.open("rb") as file:
                magic = file.readline(16)
                if magic == b"\x89MCAP0\r\n":
                    yield from self._mcap(file)
                elif magic == b"#ROSBAG V2.0\n":
                    yield from self._ros1_records(file)
                elif magic.startswith(b"SQLite"):
                    yield from self._sqlite(path)
            self.damaged |= not self._ended

    def message(self, record: Record) -> Any:
        if not self._ros1:
            packed = record.data.startswith(_ZSTD_MAGIC)  # each message may be compressed alone
            return known_message(
                _unpacked(b"zstd", record.data) if packed else record.data, record.kind
            )
        if record.kind not in self._store.types:
            self._store.register(get_types_from_msg(record.definition, record.kind))
        return self._store.deserialize_ros1(record.data, record.kind)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except _NONSENSE:
            self.damaged = True

    def _mcap(self, file: IO[bytes]) -> Iterator[Record]:
        while head := file.read(9):
            kind, size = struct.unpack("<BQ", head)
            body = io.BytesIO(data := _up_to(file, size))
            if kind == _MCAP_CHUNK:
                with self._noting_damage():  # the next chunk may be sound
                    yield from self._mcap(_mcap_chunk(body, whole=len(data) == size))
            elif len(data) < size or not _MCAP_HEADER <= kind <= _MCAP_DATA_END:
                raise ValueError("no record")
            elif kind == _MCAP_DATA_END:
                self._ended = True
                return
            elif kind == _MCAP_SCHEMA:
                (number,) = struct.unpack("<H", body.read(2))
                self._schemas[number] = _sized(body).decode(), ""
            elif kind == _MCAP_CHANNEL:
                number, schema = struct.unpack("<HH", body.read(4))
                self._channels[number] = (
                    _sized(body).decode(),
                    *self._schemas.get(schema, ("", "")),
                )
            elif kind == _MCAP_MESSAGE:
                number, _, recorded_ns, _ = struct.unpack("<HIQQ", body.read(22))
                with self._noting_damage():
                    yield Record(*self._channels[number], recorded_ns, body.read())

    def _ros1_records(self, file: IO[bytes]) -> Iterator[Record]:
        while header := _fields(_sized(file)) if _left(file) else None:
            (size,) = struct.unpack("<I", file.read(4))
            if header[b"op"] == _ROS1_CHUNK:
                # The size of the chunk that was being written is still 0.
                packed = _up_to(file, size or _LARGEST_RECORD)
                with self._noting_damage():
                    inner = io.BytesIO(_unpacked(header[b"compression"], packed))
                    yield from self._ros1_records(inner)
                    self.damaged |= _left(inner) > 0
            elif len(data := _up_to(file, size)) < size:
                raise ValueError("no record")
            elif header[b"op"] == _ROS1_CHUNK_INFO:  # only a bag that was closed has these
                self._ended = True
                return
            elif header[b"op"] == _ROS1_CONNECTION:
                entries = _fields(data)
                kind = entries[b"type"].decode()
                definition = entries[b"message_definition"].decode()
                self._channels[header[b"conn"]] = (
                    header[b"topic"].decode(),
                    normalize_msgtype(kind),
                    definition,
                )
            elif header[b"op"] == _ROS1_MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                with self._noting_damage():
                    channel = self._channels[header[b"conn"]]
                    yield Record(*channel, seconds * 10**9 + nanoseconds, data)
            else:
                self.damaged |= header[b"op"] not in _ROS1_OTHERS

    def _sqlite(self, path: Path) -> Iterator[Record]:
        uri = f"{path.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as base:
            base.execute("PRAGMA writable_schema=ON")  # lets it open a file that is too short
            topics = {
                n: (str(name), str(kind), "")
                for n, name, kind in base.execute("SELECT id, name, type FROM topics")
            }
            for topic, recorded_ns, data in base.execute(
                "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
            ):
                with self._noting_damage():
                    yield Record(*topics[topic], int(recorded_ns), data)
        # A write-ahead log holds messages that never reached the file.
        self._ended = not any(each.stat().st_size for each in path.parent.glob("*.db3-wal"))


def _mcap_chunk(body: IO[bytes], whole: bool) -> IO[bytes]:
    (checksum,) = struct.unpack("<24xI", body.read(28))
    compression, _ = _sized(body), body.read(8)
    records = _unpacked(compression, body.read())
    if whole and checksum and checksum != zlib.crc32(records):
        raise ValueError("wrong checksum")
    return io.BytesIO(records)


def _unpacked(compression: bytes, data: bytes) -> bytes:
    """Gives what it can of data that end early."""
    if compression in (b"", b"none"):
        return data
    return _DECOMPRESSORS[compression]().decompress(data)


def _left(file: IO[bytes]) -> int:
    at = file.tell()
    return file.seek(0, io.SEEK_END) - file.seek(at)


def _up_to(file: IO[bytes], size: int) -> bytes:
    """Reading reserves all the memory that is asked for, and a damaged size may be anything."""
    return file.read(min(size, _left(file), _LARGEST_RECORD))


def _sized(file: IO[bytes]) -> bytes:
    return _up_to(file, struct.unpack("<I", file.read(4))[0])


def _fields(data: bytes) -> dict[bytes, bytes]:
    file, fields = io.BytesIO(data), {}
    while file.tell() < len(data):
        name, _, value = _sized(file).partition(b"=")
        fields[name] = value
    return fields
