"""Where the locked object may be, and how large."""

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.tracking.box_filter import BoxFilters, measurement_noise, shapes_of
from aerial_track_range.tracking.config import Locking


class Gate:
    def __init__(self, box: Floats) -> None:
        self._filter = BoxFilters()
        self._filter.add(shapes_of(box[None]))
        self._last_box, self._detected, self._undetected_s = box, True, 0.0

    @property
    def box(self) -> Floats:
        return self._filter.boxes[0]

    @property
    def sigma_px(self) -> float:
        return float(np.sqrt(self._innovation_variance.max()))

    @property
    def _innovation_variance(self) -> Floats:
        return (self._filter.variances + measurement_noise(self._filter.shapes))[:2]

    def predict(self, seconds: float, now_from_before: Floats | None) -> None:
        self._undetected_s += seconds
        # Without the detector the filter is stiffer, or a tree in front would stop a passing car.
        self._filter.predict(seconds, 2 if self._detected else 0.5)
        if now_from_before is not None:
            self._filter.compensate_camera_motion(now_from_before)

    def holds(self, boxes: Floats) -> Bools:
        """A camera that follows the object keeps it in place, so its last box counts as well."""
        distance = (
            (shapes_of(boxes) - self._filter.shapes)[:2] ** 2 / self._innovation_variance
        ).sum(axis=0)
        places = np.array([self.box, self._last_box])[:, None]
        return (distance < Locking.gate_chi2) | (
            box_math.iou(boxes, places) > Locking.near_iou
        ).any(axis=0)

    def admits(self, box: Floats) -> bool:
        """By place and size. The size is less sure the longer the detector has been silent."""
        growth = abs(np.log(box_math.areas(box) / box_math.areas(self._last_box))) / 2
        allowed = np.log(Locking.growth) + min(Locking.growth_per_s * self._undetected_s, 0.5)
        return bool(growth < allowed and self.holds(box[None])[0])

    def update(self, box: Floats, detected: bool) -> None:
        shapes = shapes_of(box[None])
        noise = (
            measurement_noise(shapes)
            * np.c_[[Locking.detection_noise] if detected else [*Locking.patch_noise]]
        )
        self._filter.update(np.zeros(1, int), shapes, noise)
        self._last_box, self._detected = box, detected
        self._undetected_s *= not detected
