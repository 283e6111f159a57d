"""Matches a frame's detections to the predictions and corrects the filters, learning as it goes
how noisy the detector is, how sharply things move and, if nothing else says, how the camera did."""

import math

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.tracking import box_motion
from aerial_track_range.tracking.association import Matches, Measurements, associate
from aerial_track_range.tracking.box_filter import BoxFilters, measurement_noise
from aerial_track_range.tracking.config import BoxMotion, Filter
from aerial_track_range.tracking.track_table import TrackTable


class Matcher:
    """`process_noise_scale` scales the variance of accelerations in the next prediction."""

    def __init__(self, filters: BoxFilters, table: TrackTable) -> None:
        self._filters, self._tracks = filters, table
        self.process_noise_scale = self._noise_scale = 1.0

    def match(self, measured: Measurements, step_s: float, camera_known: bool) -> Matches:
        filters, matches = self._filters, self._associate(measured)
        if not camera_known and self._compensate_jolt(matches, measured):
            matches = self._associate(measured)
        if not (count := len(matches.tracks)):
            return matches
        predicted, shapes, noise, variance = self._compared(matches, measured)
        innovation = shapes - predicted
        if not camera_known and count > 2:
            drift = box_motion.common_drift(predicted, innovation, variance, filters.shapes, 1.0)
            filters.shapes[:2] += drift
            filters.rates[:2] += drift * (BoxMotion.to_rate / max(step_s, 0.1))
        filters.update(matches.tracks, shapes, noise)
        x, y, width, height = np.minimum(innovation**2 / variance, 4.0).sum(axis=1).tolist()
        self.process_noise_scale = _adapted(
            self.process_noise_scale, (x + y) / (2 * count), *Filter.process_level
        )
        self._noise_scale = _adapted(
            self._noise_scale, (width + height) / (2 * count), *Filter.measurement_level
        )
        return matches

    def _associate(self, measured: Measurements) -> Matches:
        return associate(self._filters, self._tracks, measured, self._noise_scale)

    def _compared(
        self, matches: Matches, measured: Measurements
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """For each pair: predicted and seen shape, the latter's variance, and that of the two."""
        predicted = self._filters.shapes.take(matches.tracks, axis=1)
        noise = measurement_noise(predicted, self._noise_scale)
        noise *= np.exp(
            Filter.weak_box * (Filter.usual_score - measured.scores.take(matches.detections))
        )
        variance = self._filters.variances.take(matches.tracks, axis=1) + noise
        return (
            predicted,
            measured.shapes.take(matches.detections, axis=1),
            noise,
            variance,
        )

    def _compensate_jolt(self, matches: Matches, measured: Measurements) -> bool:
        """Where many of the last frame's tracks overlap nothing, looks for a swing of the camera
        that explains it, and moves every track with it."""
        filters, current = self._filters, self._tracks.unseen_s == 0
        count = int(np.count_nonzero(current))
        landed = np.count_nonzero(matches.crowding.take(matches.detections) > 0.5)
        if count < 2 or 2 * landed > min(count, len(measured.scores)):
            return False
        if (shift := box_motion.voted_shift(filters.shapes[:, current], measured.shapes)) is None:
            return False
        filters.shapes[:2] += shift[:, None]
        for _ in range(2):
            if len((matches := self._associate(measured)).tracks) > 2:
                predicted, shapes, _, variance = self._compared(matches, measured)
                filters.shapes[:2] += box_motion.common_drift(
                    predicted,
                    shapes - predicted,
                    variance,
                    filters.shapes,
                    BoxMotion.jolt,
                )
        return True


def _adapted(level: float, innovation: float, usual: float, least: float, most: float) -> float:
    return min(max(level * math.exp(Filter.adapting * (innovation - usual)), least), most)
