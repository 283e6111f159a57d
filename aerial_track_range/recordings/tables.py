"""Reads users' CSV files by column name, as people and spreadsheets save them."""

import csv
import gzip
import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aerial_track_range.arrays import Floats, Ints, Names
from aerial_track_range.errors import InputError, OtherTableError

_TITLE_LINES = 20
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")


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

    @cached_property
    def _has_commas(self) -> bool:
        return any(map(_DECIMAL_COMMA.fullmatch, itertools.chain(*self.columns.values())))

    def _parse(self, name: str, blanks: bool) -> Iterator[float]:
        for line, cell in zip(self.lines, self.columns[name], strict=True):
            try:
                value = float(cell.replace(",", ".") if self.decimal_comma else cell)
            except ValueError:
                value = math.nan
            if not math.isfinite(value) and not (blanks and cell.lower() in ("", "nan")):
                raise InputError(
                    f"{self.path}, line {line}: {name} is {cell!r}, which is not a number."
                )
            if "." in cell and self.decimal_comma and self._has_commas:
                raise InputError(
                    f"{self.path}, line {line}: {name} is {cell!r}, in a file with decimal commas. "
                    "Save it without points between the thousands."
                )
            yield value


def read_table(
    path: Path, *required: Sequence[str], only: Collection[str] = (), may_be_cut: bool = False
) -> Table:
    """The header is the first line that names all the columns of one of the `required` sets.

    With `only`, other columns are not kept. With `may_be_cut`, a last row that has fewer cells
    than the header, and no end of line, is left out.
    """
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            head = list(itertools.islice(file, _TITLE_LINES))
            start, delimiter, header = _header(path, head, required)
            kept = {name: i for i, name in enumerate(header) if not only or name in only}
            table = Table(path, {name: [] for name in kept}, [], decimal_comma=delimiter != ",")
            lines: Iterable[str] = itertools.chain(head[start + 1 :], file)
            if may_be_cut:
                lines = (
                    each
                    for each in lines
                    if each[-1] == "\n" or each.count(delimiter) >= len(header) - 1
                )
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                if not "".join(row).strip():
                    continue
                table.lines.append(start + 1 + reader.line_num)
                if "".join(row[len(header) :]).strip():
                    raise InputError(
                        f"{path}, line {table.lines[-1]}: there are more cells than the header "
                        "names."
                    )
                for name, index in kept.items():
                    table.columns[name].append(row[index].strip() if index < len(row) else "")
    except (UnicodeDecodeError, EOFError, gzip.BadGzipFile, csv.Error) as error:
        raise InputError(f"{path} cannot be read as CSV in UTF-8: {error}") from error
    return table


def _header(
    path: Path, lines: list[str], required: Sequence[Sequence[str]]
) -> tuple[int, str, list[str]]:
    for (start, line), delimiter in itertools.product(enumerate(lines), ",;\t"):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        header = [name.strip().lower() for name in cells]
        if any(set(names) <= set(header) for names in required):
            return start, delimiter, header
    choices = "; or ".join(map(", ".join, required))
    raise OtherTableError(f"{path} needs a header with the columns {choices}.")


def rows_by_key(keys: Ints | Names) -> dict[object, Ints]:
    """The rows of each key, in the file's order."""
    order = np.argsort(keys, kind="stable")
    unique, starts = np.unique(keys[order], return_index=True)
    return dict(zip(unique.tolist(), np.split(order, starts[1:]), strict=False))
