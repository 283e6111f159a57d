"""The lock's inputs and its status."""

from dataclasses import dataclass
from typing import Literal

from aerial_track_range.common.arrays import Floats, Image, Ints
from aerial_track_range.detection.detections import Detections

State = Literal["idle", "tentative", "locked", "uncertain"]


@dataclass(frozen=True)
class Designation:
    """The operator's choice, by exactly one of these."""

    box: Floats | None = None
    pixel: Floats | None = None
    track_id: int = 0


@dataclass(frozen=True)
class Scene:
    """One frame after the tracker. `owners` are the detections' track ids, or 0 for none."""

    stamp_ns: int
    image: Image
    detections: Detections
    owners: Ints
    now_from_before: Floats | None

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]


@dataclass(frozen=True)
class LockStatus:
    """`picked_by` is operator or automatic. While uncertain, `box` is only a prediction."""

    state: State = "idle"
    track_id: int = 0
    box: Floats | None = None
    needs_redesignation: bool = False
    picked_by: str = ""
