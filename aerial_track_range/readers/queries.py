"""The boxes and pixels that a user supplies beside a recording."""

import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints, wrapped
from aerial_track_range.common.classes import our_name
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import MOST_POINTS
from aerial_track_range.detection.detections import MOST_BOXES, Detections
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.readers.formats.tables import read_table, rows_by_key

_FARTHEST_PX = 1e5


class GivenDetections:
    """Stands in for the detector. Photos are matched by the `image` column where there is one."""

    def __init__(self, path: Path, min_score: float) -> None:
        required = "frame", "x1", "y1", "x2", "y2", "score", "class"
        table = read_table(path, required, only=("image", "angle_deg"))
        boxes, scores = table.numbers("x1", "y1", "x2", "y2"), table.numbers("score")[:, 0]
        table.require(
            (box_math.sizes(boxes) >= 0).all(axis=1), "x2 and y2 must not be less than x1 and y1"
        )
        table.require(
            (np.abs(boxes) < _FARTHEST_PX).all(axis=1), "the box is far outside any image"
        )
        table.require((scores >= 0) & (scores <= 1), "score must be from 0 to 1")
        table.require((labels := table.text("class")) != "", "class is empty")
        names = {label: our_name(label) for label in set(labels.tolist())}
        classes = np.array([names[label] for label in labels], object)
        angles = (
            table.numbers("angle_deg", blanks=True)[:, 0]
            if "angle_deg" in table.columns
            else np.zeros(0)
        )
        self._found = Detections(boxes, scores, classes, wrapped(np.radians(angles), np.pi))
        self._usable = (scores >= min_score) & (box_math.areas(boxes) > 0)
        self._by_number = rows_by_key(table.frames())
        self._by_name: dict[object, Ints] | None = None
        if any(table.columns.get("image", ())):
            self._by_name = {_composed(n): r for n, r in rows_by_key(table.text("image")).items()}
        _require_few(path, self._by_name or self._by_number, "boxes", 2 * MOST_BOXES)

    @property
    def numbers(self) -> list[int]:
        """The frames that have rows, in order."""
        return cast(list[int], list(self._by_number))

    def at(self, number: int, name: str = "") -> Detections:
        rows = (
            self._by_name.get(_composed(name))
            if self._by_name and name
            else self._by_number.get(number)
        )
        if rows is None:
            return Detections.none()
        found = self._found[rows[self._usable[rows]]]
        return replace(found, classes=found.classes.astype(str))

    def of(self, frame: Frame) -> Detections:
        return self.at(frame.number, frame.name)


class GivenPoints:
    """Pixels to range, in the file's order, and the rows that belong to each frame."""

    def __init__(self, path: Path) -> None:
        table = read_table(path, ("frame", "u", "v"), only=("frame",))
        self.frames, self.pixels = table.frames(), table.numbers("u", "v")
        self.rows = rows_by_key(self.frames)
        _require_few(path, self.rows, "points", MOST_POINTS)

    def by_frame(self) -> dict[int, Floats]:
        return {int(self.frames[rows[0]]): self.pixels[rows] for rows in self.rows.values()}


def _composed(name: object) -> str:
    """macOS keeps the accents in a file's name as separate characters, and a keyboard does not."""
    return unicodedata.normalize("NFC", str(name))


def _require_few(path: Path, rows_by_frame: dict[object, Ints], what: str, most: int) -> None:
    for frame, rows in rows_by_frame.items():
        if len(rows) > most:
            raise InputError(
                f"{path} has {len(rows)} {what} for frame {frame}; the limit is {most}."
            )
