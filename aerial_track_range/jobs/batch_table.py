"""batch.csv: a row for each flight of every batch that has written to a folder."""

import csv
from contextlib import closing
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.text_lines import text_lines
from aerial_track_range.writers.cells import CsvFile, text


@dataclass(frozen=True)
class Outcome:
    """`flight` names its folder of results, and `input` is where the recording was. `status` is
    done, skipped for one that was done before, or failed."""

    flight: str
    status: str
    frames: int | None = None
    message: str = ""
    input: str = ""


_HEADER = [each.name for each in fields(Outcome)]


class BatchTable:
    """Keeps the rows of earlier batches, and refuses a file of its name that is not ours."""

    def __init__(self, folder: Path) -> None:
        self._path, self._rows = folder / "batch.csv", list[list[str]]()
        if self._path.exists():
            header, *rows = list(csv.reader(text_lines(self._path))) or [[]]
            # Version 0.3 had no last column.
            if header not in (_HEADER, _HEADER[:-1]) or {*map(len, rows)} - {len(header)}:
                raise InputError(
                    f"{self._path} is not as a batch wrote it, so not even --overwrite replaces "
                    "it. Move it, or choose another --out."
                )
            self._rows = [[*row, ""][: len(_HEADER)] for row in rows]

    def add(self, outcome: Outcome) -> None:
        """The file is whole after each flight, so a killed batch loses no row."""
        new = text("" if value is None else str(value) for value in astuple(outcome))
        # A flight that failed may have left its name free for one from another card.
        self._rows = [
            row
            for row in self._rows
            if row[0] != new[0] or (row[1] == "failed" and row[-1] not in ("", new[-1]))
        ]
        self._rows = sorted([*self._rows, new])
        draft = self._path.with_name(".batch.csv.part")
        with closing(CsvFile(draft, _HEADER)) as table:
            table.add_rows(self._rows)
        draft.replace(self._path)
