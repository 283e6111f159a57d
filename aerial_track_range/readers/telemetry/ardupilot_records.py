"""Finds the messages in a BIN log or a tlog, and passes over damage.

pymavlink's file readers stop without a word at a BIN's first unknown record, write a line to the
terminal for each damaged byte, and do not say what they dropped.
"""

import mmap
import re
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.optional import require
from aerial_track_range.readers.telemetry.log import DAMAGED

Record = tuple[str, dict[str, Any]]
"""A message's name and its fields."""

BIN_MARK = b"\xa3\x95"
# The letters of libraries/AP_Logger/LogStructure.h as struct's, and the scales of some.
_BIN_TYPES = {
    **{letter: letter for letter in "bBhHiIqQfd"},
    **dict(zip("cCeELMgnNZa", "h H i I i B e 4s 16s 64s 64s".split(), strict=True)),
}
_BIN_SCALES = {**dict.fromkeys("cCeE", 0.01), "L": 1e-7}
_FMT, _BIN_HEADER_BYTES = 128, 3

# A tlog's record is 8 bytes of time, and a MAVLink frame that starts with its version's mark.
_TIME_BYTES, _MAVLINK_1 = 8, 0xFE
_MAVLINK_MARK = re.compile(b"[\xfd\xfe]")


class _Format(NamedTuple):
    name: str
    length: int
    letters: str
    columns: list[str]

    def fields(self, body: bytes) -> dict[str, Any]:
        values = struct.unpack("<" + "".join(_BIN_TYPES[each] for each in self.letters), body)
        return {
            column: value * _BIN_SCALES[letter] if letter in _BIN_SCALES else value
            for column, letter, value in zip(self.columns, self.letters, values, strict=True)
        }


def bin_records(path: Path, wanted: Collection[str], skipped: Counter[str]) -> Iterator[Record]:
    """A record has no checksum, so it is believed only where the next one starts at its end."""
    formats = {
        _FMT: _Format("FMT", 89, "BBnNZ", ["number", "length", "name", "letters", "columns"])
    }
    with _mapped(path) as data:
        at = expected = 0
        while 0 <= (at := data.find(BIN_MARK, at)) < len(data) - _BIN_HEADER_BYTES:
            form = formats.get(data[at + 2])
            end = at + form.length if form else len(data) + 1
            # Flash memory leaves padding after the last record.
            if not form or end > len(data) or data.find(BIN_MARK, end) > end:
                at += 1
                continue
            skipped.update([DAMAGED] * (at != expected))
            body, at, expected = data[at + _BIN_HEADER_BYTES : end], end, end
            try:
                if form is formats[_FMT]:
                    _define(formats, **form.fields(body))
                elif form.name in wanted:
                    yield form.name, form.fields(body)
            except (KeyError, ValueError, struct.error):  # its format is damaged
                skipped[DAMAGED] += 1


def _define(formats: dict[int, _Format], number: int, length: int, **texts: bytes) -> None:
    name, letters, columns = (each.partition(b"\0")[0].decode("latin-1") for each in texts.values())
    if number != _FMT and length >= _BIN_HEADER_BYTES:
        formats[number] = _Format(name, length, letters, columns.split(","))


def tlog_records(path: Path, wanted: Collection[str], skipped: Counter[str]) -> Iterator[Record]:
    """The fields gain `received_s`, and the sender's `system` and `component`."""
    dialect = require("pymavlink.dialects.v20.ardupilotmega", "A tlog")
    numbers = {getattr(dialect, f"MAVLINK_MSG_ID_{name}") for name in wanted}
    link = dialect.MAVLink(None)
    with _mapped(path) as data:
        at = expected = _TIME_BYTES
        while found := _MAVLINK_MARK.search(data, at):
            start, at = found.start(), found.end()
            number, end = _frame(data, start)
            if number in numbers:
                try:
                    message = link.decode(bytearray(data[start:end]))
                except dialect.MAVError:  # among them a wrong checksum
                    continue
                received_us = int.from_bytes(data[start - _TIME_BYTES : start], "big")
                sender = {
                    "system": message.get_srcSystem(),
                    "component": message.get_srcComponent(),
                }
                yield (
                    message.get_type(),
                    {**vars(message), **sender, "received_s": received_us / 1e6},
                )
            elif start != expected or end > len(data):
                continue  # within damage, only a checksum shows where a frame really starts
            skipped.update([DAMAGED] * (start != expected))
            at = expected = end + _TIME_BYTES


def _frame(data: mmap.mmap, start: int) -> tuple[int, int]:
    """The message's number and the frame's end, by mavlink.io/en/guide/serialization.html."""
    head = data[start : start + 10].ljust(10, b"\0")
    if head[0] == _MAVLINK_1:
        return head[5], start + 6 + head[1] + 2
    signature_bytes = 13 * (head[2] & 1)
    return int.from_bytes(head[7:], "little"), start + 10 + head[1] + 2 + signature_bytes


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data
