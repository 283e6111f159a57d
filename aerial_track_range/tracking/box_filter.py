"""Constant-velocity Kalman filters on the centre and size of many boxes at once.

The four coordinates are filtered apart, so each covariance is three numbers. All noise is in
proportion to the box's size, and time is in seconds.
"""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.arrays import Floats, Ints, Rows
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.features import warp

_MEASURED = np.array([0.05, 0.05, 0.09, 0.09])
_LEAST_NOISE_PX = 0.7
_FIRST_RATE = np.array([3.0, 3.0, 0.3, 0.3])
_RATE_WANDER = np.array([0.8, 0.8, 0.15, 0.15])
_VALUE_WANDER = np.array([0.1, 0.1, 0.12, 0.12])


@dataclass(frozen=True)
class BoxFilters(Rows):
    """Columns are centre x, centre y, width and height."""

    value: Floats
    rate: Floats
    value_variance: Floats
    covariance: Floats
    rate_variance: Floats

    @classmethod
    def started(cls, boxes: Floats) -> "BoxFilters":
        value = _measured(boxes)
        rate_variance = (_FIRST_RATE * _size(value)) ** 2
        return cls(value, np.zeros_like(value), _noise(value), np.zeros_like(value), rate_variance)

    @property
    def boxes(self) -> Floats:
        return box_math.from_centres(self.value[:, :2], self.value[:, 2:])

    def predicted(self, seconds: float) -> "BoxFilters":
        size = _size(self.value)
        wander = (_RATE_WANDER * size) ** 2 * seconds
        value = self.value + self.rate * seconds
        value[:, 2:] = value[:, 2:].clip(1)
        spread = (
            2 * self.covariance
            + seconds * (self.rate_variance + wander / 3)
            + (_VALUE_WANDER * size) ** 2
        )
        covariance = self.covariance + seconds * (self.rate_variance + wander / 2)
        return BoxFilters(
            value,
            self.rate,
            self.value_variance + seconds * spread,
            covariance,
            self.rate_variance + wander,
        )

    def carried(self, now_from_before: Floats) -> "BoxFilters":
        """Moved with the ground, as in BoT-SORT's camera-motion compensation."""
        steps = warp(now_from_before, self.value[:, None, :2] + np.array([[0, 0], [1, 0], [0, 1]]))
        centre, local = steps[:, 0], steps[:, 1:] - steps[:, :1]
        growth = np.hypot(local[:, :1, 0], local[:, :1, 1]).clip(0.5, 2)
        rate = np.hstack([np.einsum("ni,nij->nj", self.rate[:, :2], local), self.rate[:, 2:]])
        # Objects stand above the plane that the homography describes.
        doubt = (0.02 * np.hypot(*(centre - self.value[:, :2]).T))[:, None] ** 2 * (1, 1, 0, 0)
        value = np.hstack([centre, self.value[:, 2:] * growth])
        return replace(self, value=value, rate=rate, value_variance=self.value_variance + doubt)

    def distances(self, boxes: Floats) -> Floats:
        """Squared Mahalanobis distance from each filter to each box."""
        weight = 1 / (self.value_variance + _noise(self.value))
        measured = _measured(boxes)
        own = (weight * self.value**2).sum(axis=1, keepdims=True)
        return own - 2 * (weight * self.value) @ measured.T + weight @ (measured**2).T

    def vagueness(self) -> Floats:
        """The log of how much wider the predicted centre's spread is than a measurement's."""
        return np.log1p(self.value_variance / _noise(self.value))[:, :2].sum(axis=1)

    def correct(self, rows: Ints, boxes: Floats) -> None:
        measured = _measured(boxes)
        variance, covariance = self.value_variance[rows], self.covariance[rows]
        total = variance + _noise(measured)
        surprise = (measured - self.value[rows]) / total
        self.value[rows] += variance * surprise
        self.rate[rows] += covariance * surprise
        self.rate_variance[rows] -= covariance**2 / total
        self.covariance[rows] *= 1 - variance / total
        self.value_variance[rows] *= 1 - variance / total


def _measured(boxes: Floats) -> Floats:
    return np.hstack([box_math.centres(boxes), box_math.sizes(boxes)])


def _size(value: Floats) -> Floats:
    return np.sqrt(value[:, 2:3] * value[:, 3:]).clip(6)


def _noise(value: Floats) -> Floats:
    return (_MEASURED * value[:, [2, 3, 2, 3]]) ** 2 + _LEAST_NOISE_PX**2
