"""The outermost boxes of an MP4 or MOV file, for files that were cut short."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Box(NamedTuple):
    """`start` is that of its content. One that is not `whole` is the last."""

    name: bytes
    start: int
    end: int
    whole: bool


def boxes(path: Path) -> Iterator[Box]:
    """None in a file of another format."""
    at, length = 0, path.stat().st_size
    with path.open("rb") as file:
        while len(head := file.read(16)) == 16 and (at or head[4:8] == b"ftyp"):
            long = (size := int.from_bytes(head[:4], "big")) == 1
            size = int.from_bytes(head[8:], "big") if long else size
            whole = 8 <= size <= length - at
            yield Box(head[4:8], at + (16 if long else 8), at + size, whole)
            if not whole:
                return
            at = file.seek(at + size)
