"""Columns of CSV cells. An unknown value is an empty cell."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from aerial_track_range.arrays import Floats, Names

_UNKNOWN = re.compile("nan|-?inf")


def numbers(values: Floats, *decimals: int) -> list[str]:
    """For each row its cells, already joined. `decimals` are one for all columns, or one for each.

    A frame's rows take more time to write than to carry, so they are formatted in one call.
    """
    width = values.shape[1] if values.ndim == 2 else 1
    row = ",".join(f"%.{each}f" for each in (decimals * width)[:width]) + "\n"
    lines = row * len(values) % tuple(values.ravel().tolist())
    return (_UNKNOWN.sub("", lines) if "n" in lines else lines).split("\n")[:-1]


def text(values: Names | Iterable[str]) -> list[str]:
    return list(map(_cell, values))


@lru_cache(256)
def _cell(value: str) -> str:
    """A spreadsheet would run a user's name that starts like a formula."""
    value = f"'{value}" if value[:1] in tuple("=+-@\t\r") else str(value)
    return '"' + value.replace('"', '""') + '"' if re.search('[",\r\n]', value) else value


class CsvFile:
    """Rows reach the disk as they are added, and only whole, even on a disk that is full."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self._file = path.open("wb", buffering=0)
        self.add(*([name] for name in header))

    def add(self, *columns: Iterable[object]) -> None:
        """Text that is not our own must have been through `text`."""
        rows = "".join([",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True)])
        left, start = rows.encode(errors="replace"), self._file.tell()
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise

    def close(self) -> None:
        self._file.close()
