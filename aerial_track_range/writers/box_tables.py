"""The tables that hold boxes without ranges."""

from pathlib import Path

import numpy as np

from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.ranging.result import Result
from aerial_track_range.writers.cells import CsvFile, numbers, text


class DetectionsTable(CsvFile):
    def __init__(self, folder: Path) -> None:
        header = "frame x1 y1 x2 y2 score class image angle_deg"
        super().__init__(folder / "detections.csv", header.split())

    def write(self, frame: Frame, found: Detections) -> None:
        self.add(
            [frame.number] * len(found),
            numbers(found.boxes, 2),
            numbers(found.scores, 4),
            text(found.classes),
            text([frame.name]) * len(found),
            numbers(np.degrees(found.angles), 1),
        )


class LockTable(CsvFile):
    def __init__(self, folder: Path) -> None:
        header = "frame state track_id x1 y1 x2 y2 needs_redesignation picked_by"
        super().__init__(folder / "lock.csv", header.split())

    def write(self, result: Result, time_s: float) -> None:
        lock = result.lock
        self.add(
            [result.frame.number],
            [lock.state],
            [lock.track_id or ""],
            numbers(np.full((1, 4), np.nan) if lock.box is None else lock.box[None], 2),
            [str(lock.needs_redesignation).lower()],
            [lock.picked_by],
        )
