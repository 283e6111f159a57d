"""Reads users' CSV files by column name, as people and spreadsheets save them."""

import csv
import gzip
import io
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from aerial_track_range.arrays import Floats, Ints, Names
from aerial_track_range.errors import InputError

_TITLE_LINES = 20


@dataclass(frozen=True)
class Table:
    """Cells as text under lower-case column names, with each row's line in the file."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    decimal_comma: bool

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, name: str) -> Names:
        return np.array(self.columns[name], str)

    def numbers(self, *names: str, blanks: bool = False) -> Floats:
        """A column for each name. With `blanks`, an empty cell is NaN."""
        return np.array([list(self._parse(name, blanks)) for name in names]).T.reshape(
            -1, len(names)
        )

    def frames(self) -> Ints:
        frames = self.numbers("frame")[:, 0]
        self.require(
            (frames >= 1) & (frames % 1 == 0) & (frames < 1e12),
            "frame must be a whole number, counted from 1",
        )
        return frames.astype(np.int64)

    def require(self, holds: ArrayLike, rule: str) -> None:
        if not np.all(holds):
            raise InputError(f"{self.path}, line {self.lines[int(np.argmin(holds))]}: {rule}.")

    def _parse(self, name: str, blanks: bool) -> Iterator[float]:
        for line, cell in zip(self.lines, self.columns[name], strict=True):
            try:
                value = float(cell.replace(",", ".") if self.decimal_comma else cell)
            except ValueError:
                value = math.nan
            if not math.isfinite(value) and (cell or not blanks):
                raise InputError(
                    f"{self.path}, line {line}: {name} is {cell!r}, which is not a number."
                )
            yield value


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The header is the first line that names all the `required` columns."""
    try:
        content = (
            gzip.decompress(path.read_bytes())
            if path.suffix.lower() == ".gz"
            else path.read_bytes()
        )
        lines = io.StringIO(content.decode("utf-8-sig"), newline=None).readlines()
        for start, delimiter in itertools.product(range(min(len(lines), _TITLE_LINES)), ",;\t"):
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            header = [name.strip().lower() for name in next(reader)]
            if set(required) <= set(header):
                break
        else:
            raise InputError(f"{path} needs a header with the columns {', '.join(required)}.")
        numbered = ((start + reader.line_num, [cell.strip() for cell in row]) for row in reader)
        rows = {line: cells for line, cells in numbered if any(cells)}
    except (UnicodeDecodeError, EOFError, gzip.BadGzipFile, csv.Error) as error:
        raise InputError(f"{path} cannot be read as CSV in UTF-8: {error}") from error
    columns = {
        name: [row[i] if i < len(row) else "" for row in rows.values()]
        for i, name in enumerate(header)
    }
    table = Table(path, columns, list(rows), decimal_comma=delimiter != ",")
    table.require(
        [not any(row[len(header) :]) for row in rows.values()],
        "there are more cells than the header names",
    )
    return table


def rows_by_key(keys: Ints | Names) -> dict[object, Ints]:
    """The rows of each key, in the file's order."""
    order = np.argsort(keys, kind="stable")
    unique, starts = np.unique(keys[order], return_index=True)
    return dict(zip(unique.tolist(), np.split(order, starts[1:]), strict=False))
