"""Reads the records of a bag that lost power, which has no index and ends anywhere."""

import bz2
import io
import re
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import lz4.frame
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LARGEST_RECORD = 2**30
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 3, 4, 5, 6
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
# Each gives what it can of data that ends early.
_UNPACK: dict[bytes, Callable[[bytes], bytes]] = {
    b"": bytes,
    b"none": bytes,
    b"zstd": lambda data: zstd.ZstdDecompressor().decompress(data),
    b"lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
    b"bz2": lambda data: bz2.BZ2Decompressor().decompress(data),
}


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
    def __init__(self, path: Path) -> None:
        self._paths, self._ros1 = storage_files(path), path.suffix.lower() in (".bag", ".active")
        self._store = get_typestore(Stores.EMPTY if self._ros1 else Stores.ROS2_HUMBLE)
        self._schemas: dict[int, tuple[str, str]] = {}
        self._channels: dict[Any, tuple[str, str, str]] = {}

    def records(self) -> Iterator[Record]:
        for path in self._paths:
            # These are the ways in which a format's bytes can stop making sense.
            with (
                suppress(
                    struct.error,
                    LookupError,
                    ValueError,
                    RuntimeError,
                    OSError,
                    sqlite3.Error,
                    zstd.ZstdError,
                ),
                path.open("rb") as file,
            ):
                magic = file.readline(16)
                if magic == b"\x89MCAP0\r\n":
                    yield from self._mcap(file)
                elif magic == b"#ROSBAG V2.0\n":
                    yield from self._ros1_records(file)
                elif magic.startswith(b"SQLite"):
                    yield from _sqlite(path)

    def message(self, record: Record) -> Any:
        if record.kind not in self._store.types:
            self._store.register(get_types_from_msg(record.definition, record.kind))
        read = self._store.deserialize_ros1 if self._ros1 else self._store.deserialize_cdr
        return read(record.data, record.kind)

    def _mcap(self, file: IO[bytes]) -> Iterator[Record]:
        while head := file.read(9):
            kind, size = struct.unpack("<BQ", head)
            body = io.BytesIO(data := file.read(min(size, _LARGEST_RECORD)))
            if kind == _MCAP_CHUNK:
                body.seek(28)
                unpack, _ = _UNPACK[_sized(body)], body.read(8)
                yield from self._mcap(io.BytesIO(unpack(body.read())))
            elif len(data) < size or not kind:
                return
            elif kind == _MCAP_SCHEMA:
                (number,) = struct.unpack("<H", body.read(2))
                name, _, definition = (_sized(body).decode() for _ in range(3))
                self._schemas[number] = name, definition
            elif kind == _MCAP_CHANNEL:
                number, schema = struct.unpack("<HH", body.read(4))
                self._channels[number] = (
                    _sized(body).decode(),
                    *self._schemas.get(schema, ("", "")),
                )
            elif kind == _MCAP_MESSAGE:
                number, _, recorded_ns, _ = struct.unpack("<HIQQ", body.read(22))
                yield Record(*self._channels[number], recorded_ns, body.read())

    def _ros1_records(self, file: IO[bytes]) -> Iterator[Record]:
        while header := _fields(_sized(file)):
            (size,) = struct.unpack("<I", file.read(4))
            if header[b"op"] == _ROS1_CHUNK:
                # The size of the chunk that was being written is still 0.
                unpack = _UNPACK[header[b"compression"]]
                inner = io.BytesIO(unpack(file.read(min(size or _LARGEST_RECORD, _LARGEST_RECORD))))
                with suppress(struct.error):
                    yield from self._ros1_records(inner)
            elif len(data := file.read(min(size, _LARGEST_RECORD))) < size:
                return
            elif header[b"op"] == _ROS1_CONNECTION:
                told = _fields(data)
                kind, definition = told[b"type"].decode(), told[b"message_definition"].decode()
                self._channels[header[b"conn"]] = (
                    header[b"topic"].decode(),
                    normalize_msgtype(kind),
                    definition,
                )
            elif header[b"op"] == _ROS1_MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield Record(*self._channels[header[b"conn"]], seconds * 10**9 + nanoseconds, data)


def _sqlite(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as base:
        base.execute("PRAGMA writable_schema=ON")  # lets it open a file shorter than it should be
        topics = {
            n: (name, kind, "")
            for n, name, kind in base.execute("SELECT id, name, type FROM topics")
        }
        for topic, recorded_ns, data in base.execute(
            "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        ):
            yield Record(*topics[topic], recorded_ns, data)


def _sized(file: IO[bytes]) -> bytes:
    return file.read(min(struct.unpack("<I", file.read(4))[0], _LARGEST_RECORD))


def _fields(data: bytes) -> dict[bytes, bytes]:
    file, fields = io.BytesIO(data), {}
    while file.tell() < len(data):
        name, _, value = _sized(file).partition(b"=")
        fields[name] = value
    return fields
