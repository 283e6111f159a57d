"""Columns of CSV cells. An unknown value is an empty cell."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from aerial_track_range.common.arrays import Floats, Names

_UNKNOWN = re.compile("nan|-?inf")
# Where a spreadsheet could see a formula start. One that splits at semicolons or tabs sees a cell
# start after each, and does not heed our quotes, which to it are in the middle of a cell.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@])|^(?=[\t\r])""")
_OTHER_SEPARATOR = re.compile("[;\t\r]")


class Columns(list[list[str]]):
    """Several columns that are given as one."""


def numbers(values: Floats, *decimals: int) -> Columns:
    """`decimals` are one for all columns, or one for each.

    A frame's rows take more time to write than to carry, so they are formatted in one call.
    """
    width = values.shape[1] if values.ndim == 2 else 1
    row = "".join(f"%.{each}f " for each in (decimals * width)[:width])
    words = row * len(values) % tuple(values.ravel().tolist())
    cells = (_UNKNOWN.sub("", words) if "n" in words else words).split(" ")[:-1]
    return Columns(cells[index::width] for index in range(width))


def text(values: Names | Iterable[str]) -> list[str]:
    """For what is not our own, so that no spreadsheet runs it as a formula."""
    return list(map(_cell, values))


@lru_cache(256)
def _cell(value: str) -> str:
    return _FORMULA.sub("'", str(value)).replace("\0", "\ufffd")


def rows_of(*columns: Iterable[object]) -> Iterator[tuple[object, ...]]:
    single = (c for each in columns for c in (each if isinstance(each, Columns) else [each]))
    return zip(*single, strict=True)


class CsvFile:
    """Rows reach the disk as they are added, and only whole, even on a disk that is full."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self._file = path.open("wb", buffering=0)
        self.add_rows([header])

    def add(self, *columns: Iterable[object]) -> None:
        """Text that is not our own must have been through `text`."""
        self.add_rows(list(rows_of(*columns)))

    def add_rows(self, rows: Sequence[Sequence[object]]) -> None:
        lines = _lines(rows, csv.QUOTE_MINIMAL)
        if _OTHER_SEPARATOR.search(lines):  # for programs that split at several at once
            lines = _lines(rows, csv.QUOTE_ALL)
        left, start = lines.encode(errors="replace"), self._file.tell()
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise

    def close(self) -> None:
        self._file.close()


def _lines(rows: Sequence[Sequence[object]], quoting: Any) -> str:
    csv.writer(buffer := io.StringIO(), quoting=quoting, lineterminator="\n").writerows(rows)
    return buffer.getvalue()
