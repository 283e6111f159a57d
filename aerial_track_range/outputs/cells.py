"""Columns of CSV cells. An unknown value is an empty cell."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from aerial_track_range.arrays import Floats, Names


def numbers(values: Floats, decimals: int) -> list[list[str]]:
    """One column of cells for each column of `values`."""
    columns = values.T.tolist() if values.ndim == 2 else [values.tolist()]
    return [[f"{x:.{decimals}f}" if math.isfinite(x) else "" for x in column] for column in columns]


def text(values: Names | Iterable[str]) -> list[str]:
    """A spreadsheet would run a user's name that starts like a formula."""
    return [f"'{value}" if value[:1] in tuple("=+-@\t\r") else str(value) for value in values]


class CsvFile:
    """Rows reach the disk as they are added, and only whole, even on a disk that is full."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self._file = path.open("wb", buffering=0)
        self.add(*([name] for name in header))

    def add(self, *columns: Iterable[object]) -> None:
        csv.writer(rows := io.StringIO(), lineterminator="\n").writerows(zip(*columns, strict=True))
        left, start = rows.getvalue().encode(errors="replace"), self._file.tell()
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise

    def close(self) -> None:
        self._file.close()
