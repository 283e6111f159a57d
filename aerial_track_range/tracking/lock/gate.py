"""Where the locked object may be, and how large."""

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.tracking.box_filter import BoxFilters, measurement_noise, shapes_of

_DISTANCE, _OVERLAP, _GROWTH = 13.0, 0.3, 1.7
# Without the detector the filter is stiffer, or a tree in front would stop a passing car.
_PROCESS_NOISE, _PATCH_PROCESS_NOISE = 2.0, 0.5
# Against a detector's usual error. A patch is easily pulled aside, but grows in small steps.
_NOISE, _PATCH_NOISE = 0.3, np.array([[1.5], [1.5], [0.06], [0.06]])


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
        self._filter.predict(seconds, _PROCESS_NOISE if self._detected else _PATCH_PROCESS_NOISE)
        if now_from_before is not None:
            self._filter.compensate_camera_motion(now_from_before)

    def holds(self, boxes: Floats) -> Bools:
        """A camera that follows the object keeps it in place, so its last box counts as well."""
        distance = (
            (shapes_of(boxes) - self._filter.shapes)[:2] ** 2 / self._innovation_variance
        ).sum(axis=0)
        places = np.array([self.box, self._last_box])[:, None]
        return (distance < _DISTANCE) | (box_math.iou(boxes, places) > _OVERLAP).any(axis=0)

    def admits(self, box: Floats) -> bool:
        """By place and size. The size is less sure the longer the detector has been silent."""
        growth = abs(np.log(box_math.areas(box) / box_math.areas(self._last_box))) / 2
        allowed = np.log(_GROWTH) + min(0.15 * self._undetected_s, 0.4)
        return bool(growth < allowed and self.holds(box[None])[0])

    def update(self, box: Floats, detected: bool) -> None:
        shapes = shapes_of(box[None])
        noise = measurement_noise(shapes) * (_NOISE if detected else _PATCH_NOISE)
        self._filter.update(np.zeros(1, int), shapes, noise)
        self._last_box, self._detected = box, detected
        self._undetected_s *= not detected
