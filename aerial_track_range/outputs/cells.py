"""Columns of CSV cells. An unknown value is an empty cell."""

import csv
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
    """Whole rows reach the disk as they are added, so a run that is cut short keeps them."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self._file = path.open("w", newline="", encoding="utf-8")
        self._writer = csv.writer(self._file, lineterminator="\n")
        self.add(*([name] for name in header))

    def add(self, *columns: Iterable[object]) -> None:
        self._writer.writerows(zip(*columns, strict=True))
        self._file.flush()

    def close(self) -> None:
        self._file.close()
