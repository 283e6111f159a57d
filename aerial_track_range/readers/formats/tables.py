"""Reads users' CSV files by column name, as people and spreadsheets save them."""

import csv
import itertools
import math
import re
import reprlib
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from aerial_track_range.common.arrays import Floats, Ints, Names
from aerial_track_range.common.errors import InputError, OtherTableError
from aerial_track_range.common.limits import LONGEST_NAME, MOST_CELLS
from aerial_track_range.readers.formats.text_lines import text_lines

_TITLE_LINES = 20
_WORD = re.compile(r"[^\W_]+")
# Above a Unix time in nanoseconds, and far below where squares of numbers overflow.
_LARGEST_NUMBER = 1e20
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
# Enough rows to make the work on a block cheap, and few enough to stay in the processor's cache.
_CELLS_IN_A_BLOCK = 2000


class Column:
    """Cells as text, joined in blocks, since a string for each takes ten times the room."""

    def __init__(self) -> None:
        self._blocks: list[str] = []

    def extend(self, cells: Iterable[str]) -> None:
        self._blocks.append("\0".join(map(str.strip, cells)))

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(block.split("\0") for block in self._blocks)


@dataclass(frozen=True)
class Table:
    """Cells under lower-case column names, with each row's line in the file.

    `header` also names the columns that were not kept, and `cut` holds a last line left out.
    """

    path: Path
    header: list[str]
    columns: dict[str, Column]
    decimal_comma: bool
    lines: "array[int]" = field(default_factory=lambda: array("l"))
    cut: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, name: str) -> Names:
        """Equal cells share one string, so that one long name does not widen every row."""
        shared: dict[str, str] = {}
        cells = np.array([shared.setdefault(cell, cell) for cell in self.columns[name]], object)
        if max(map(len, shared), default=0) > LONGEST_NAME:
            self.require(
                [len(cell) <= LONGEST_NAME for cell in cells],
                f"{name} is longer than {LONGEST_NAME} characters, which is the limit",
            )
        return cells

    def numbers(self, *names: str, blanks: bool = False) -> Floats:
        """A column for each name. With `blanks`, an empty cell is NaN."""
        return np.column_stack([self._numbers(name, blanks) for name in names])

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

    def _numbers(self, name: str, blanks: bool) -> Floats:
        """A column of plain numbers is converted at once, and any other cell by cell."""
        if name not in self.columns:
            raise InputError(f"{self.path} needs a column {name}.")
        with suppress(ValueError):
            values = np.fromiter(map(float, self.columns[name]), float)
            if not self.decimal_comma and (abs(values) < _LARGEST_NUMBER).all():
                return values
        return np.fromiter(self._parse(name, blanks), float)

    def _parse(self, name: str, blanks: bool) -> Iterator[float]:
        for line, cell in zip(self.lines, self.columns[name], strict=True):
            try:
                value = float(cell.replace(",", ".") if self.decimal_comma else cell)
            except ValueError:
                value = math.nan
            if not abs(value) < _LARGEST_NUMBER and not (blanks and cell.lower() in ("", "nan")):
                fault = "far too large" if math.isfinite(value) else "not a number"
                raise InputError(
                    f"{self.path}, line {line}: {name} is {reprlib.repr(cell)}, which is {fault}."
                )
            if self.decimal_comma and "." in cell and self._has_commas:
                raise InputError(
                    f"{self.path}, line {line}: {name} is {cell!r}, in a file with decimal commas. "
                    "Save it without points between the thousands."
                )
            yield value


def read_table(
    path: Path, *required: Sequence[str], only: Collection[str] = (), may_be_cut: bool = False
) -> Table:
    """The header is the first line that names all the columns of one of the `required` sets.

    With `only`, other columns are not kept. With `may_be_cut`, a last row that stops short, and has
    no end of line, is left out.
    """
    # A card that loses power leaves zeros, and `csv` takes them only from Python 3.11 on.
    lines: Iterator[str] = (line.replace("\0", "\ufffd") for line in text_lines(path))
    head = list(itertools.islice(lines, _TITLE_LINES))
    wanted = set(only).union(*required)
    start, delimiter, header = _header(path, head, required, wanted)
    if twice := sorted(name for name in wanted if header.count(name) > 1):
        raise InputError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    kept = {name: index for index, name in enumerate(header) if not only or name in wanted}
    table = Table(path, header, {name: Column() for name in kept}, delimiter != ",")
    lines = itertools.chain(head[start + 1 :], lines)
    if may_be_cut:
        lines = _whole_lines(lines, delimiter, table)
    rows = _rows(path, lines, start + 2, delimiter, len(header))
    while block := list(itertools.islice(rows, _CELLS_IN_A_BLOCK // len(header) + 1)):
        table.lines.extend(line for line, _ in block)
        if len(table) * len(kept) > MOST_CELLS:
            raise InputError(f"{path} is over the limit of {MOST_CELLS:,} cells. Split it.")
        for name, index in kept.items():
            table.columns[name].extend([row[index] if index < len(row) else "" for _, row in block])
    return table


def _whole_lines(lines: Iterable[str], delimiter: str, table: Table) -> Iterator[str]:
    for line in lines:
        if line[-1] == "\n" or (
            line.count(delimiter) >= len(table.header) - 1 and line.count('"') % 2 == 0
        ):
            yield line
        elif line.strip():
            table.cut.append(line)


def _rows(
    path: Path, lines: Iterable[str], first_line: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, after the line on which it starts.

    A quoted cell may span lines, but one that holds a row's worth of delimiters has swallowed a
    row. An empty row is added at the end, for a quote in the last row to swallow.
    """
    reader = csv.reader(
        itertools.chain(lines, [delimiter * width]), delimiter=delimiter, skipinitialspace=True
    )
    line, unclosed = first_line, 'a quote (") opens here and is not closed'
    try:
        for row in reader:
            following = first_line + reader.line_num
            if following > line + 1 and any(cell.count(delimiter) >= width - 1 for cell in row):
                raise InputError(f"{path}, line {line}: {unclosed}.")
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, line {line}: there are more cells than the header names."
                )
            if "".join(row).strip():
                yield line, row
            line = following
    except csv.Error as error:  # its limit on a cell is above ours on a line
        raise InputError(f"{path}, line {line}: {unclosed}.") from error


def _header(
    path: Path, lines: list[str], required: Sequence[Sequence[str]], wanted: set[str]
) -> tuple[int, str, list[str]]:
    ours = {squashed(name): name for name in sorted(wanted)}
    for (start, line), delimiter in itertools.product(enumerate(lines), ",;\t"):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        header = [ours.get(squashed(cell), "_".join(_WORD.findall(cell.lower()))) for cell in cells]
        if any(set(names) <= set(header) for names in required):
            return start, delimiter, header
    choices = "; or ".join(map(", ".join, required))
    raise OtherTableError(f"{path} needs a header with the columns {choices}.")


def squashed(name: str) -> str:
    """Columns' names are compared without case, spaces and punctuation."""
    return "".join(_WORD.findall(name.lower()))


def rows_by_key(keys: Ints | Names) -> dict[object, Ints]:
    """The rows of each key, in the file's order."""
    order = np.argsort(keys, kind="stable")
    unique, starts = np.unique(keys[order], return_index=True)
    return dict(zip(unique.tolist(), np.split(order, starts[1:]), strict=False))
