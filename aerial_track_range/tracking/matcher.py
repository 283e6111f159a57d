"""Matches a frame's detections to the predictions and corrects the filters, learning as it goes
how noisy the detector is, how sharply things move and, if nothing else says, how the camera did."""

import math

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.tracking import box_motion
from aerial_track_range.tracking.association import Matches, Sighted, associate
from aerial_track_range.tracking.box_filter import BoxFilters, noise_of
from aerial_track_range.tracking.track_table import Lives

_WEAK_BOX_NOISE = 1.1
_DRIFT_TO_RATE = 0.4
_JOLT_FREEDOM = 30.0
# The mean squared surprise, in sigmas, at which each allowance stays as it is; and its limits.
_AGILITY, _JITTER = (0.5, 0.1, 30.0), (0.45, 0.3, 4.0)
_ADAPTING = 0.05


class Matcher:
    """`agility` scales the variance of accelerations, for the filters' next prediction."""

    def __init__(self, filters: BoxFilters, lives: Lives) -> None:
        self._filters, self._lives = filters, lives
        self.agility = self._jitter = 1.0

    def match(self, seen: Sighted, step_s: float, camera_known: bool) -> Matches:
        filters, matches = self._filters, self._associate(seen)
        if not camera_known and self._swung(matches, seen):
            matches = self._associate(seen)
        if not (count := len(matches.tracks)):
            return matches
        predicted, shapes, noise, spread = self._compared(matches, seen)
        surprise = shapes - predicted
        if not camera_known and count > 2:
            drift = box_motion.common_drift(predicted, surprise, spread, filters.shapes, 1.0)
            filters.shapes[:2] += drift
            filters.rates[:2] += drift * (_DRIFT_TO_RATE / max(step_s, 0.1))
        filters.correct(matches.tracks, shapes, noise)
        x, y, width, height = np.minimum(surprise**2 / spread, 4.0).sum(axis=1).tolist()
        self.agility = _adapted(self.agility, (x + y) / (2 * count), *_AGILITY)
        self._jitter = _adapted(self._jitter, (width + height) / (2 * count), *_JITTER)
        return matches

    def _associate(self, seen: Sighted) -> Matches:
        return associate(self._filters, self._lives, seen, self._jitter)

    def _compared(self, matches: Matches, seen: Sighted) -> tuple[Floats, Floats, Floats, Floats]:
        """For each pair: predicted and seen shape, the latter's variance, and that of the two."""
        predicted = self._filters.shapes.take(matches.tracks, axis=1)
        noise = noise_of(predicted, self._jitter)
        noise *= np.exp(_WEAK_BOX_NOISE * (0.7 - seen.scores.take(matches.detections)))
        spread = self._filters.variances.take(matches.tracks, axis=1) + noise
        return predicted, seen.shapes.take(matches.detections, axis=1), noise, spread

    def _swung(self, matches: Matches, seen: Sighted) -> bool:
        """Where many of the last frame's tracks overlap nothing, looks for a swing of the camera
        that explains it, and moves every track with it."""
        filters, current = self._filters, self._lives.unseen_s == 0
        count = int(np.count_nonzero(current))
        landed = np.count_nonzero(matches.crowding.take(matches.detections) > 0.4)
        if count < 2 or landed >= 0.65 * min(count, len(seen.scores)):
            return False
        if (shift := box_motion.jolt(filters.shapes[:, current], seen.shapes)) is None:
            return False
        filters.shapes[:2] += shift[:, None]
        filters.variances[:2] += 0.05**2 * (shift @ shift)
        for _ in range(2):
            if len((matches := self._associate(seen)).tracks) > 2:
                predicted, shapes, _, spread = self._compared(matches, seen)
                filters.shapes[:2] += box_motion.common_drift(
                    predicted, shapes - predicted, spread, filters.shapes, _JOLT_FREEDOM
                )
        return True


def _adapted(level: float, surprise: float, usual: float, least: float, most: float) -> float:
    return min(max(level * math.exp(_ADAPTING * (surprise - usual)), least), most)
