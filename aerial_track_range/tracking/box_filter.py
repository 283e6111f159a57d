"""Constant-velocity Kalman filters on the centre and size of many boxes at once.

The four coordinates are filtered apart, so each covariance is three numbers. All noise is in
proportion to the box's size, and time is in seconds. A frame's cost is in the count of NumPy calls
more than of boxes, so the state is one array and is changed in place.
"""

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints
from aerial_track_range.motion.features import warp
from aerial_track_range.tracking.config import Filter

_TO_SHAPE = np.array([[0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [-1, 0, 1, 0], [0, -1, 0, 1]])
_TO_BOX = np.linalg.inv(_TO_SHAPE)
_STEPS = np.array([[0, 0], [1, 0], [0, 1]])
_MEASURED, _FIRST_RATE, _ACCELERATION, _RANDOM_WALK = (
    np.repeat(each, 2)[:, None] ** 2
    for each in (Filter.measured, Filter.first_rate, Filter.acceleration, Filter.random_walk)
)


def shapes_of(boxes: Floats) -> Floats:
    """Centre x, centre y, width and height, with a column for each box."""
    return _TO_SHAPE @ boxes.T


def measurement_noise(shapes: Floats, level: float = 1.0) -> Floats:
    """The variance of a detector's error in each. It depends on both sides of the box."""
    sides = shapes.take((2, 3, 2, 3), axis=0)
    blended = (sides + 3 * sides[::-1]) / 4
    return level * _MEASURED * sides * blended + Filter.least_px**2


def _area(shapes: Floats) -> Floats:
    return np.maximum(shapes[2] * shapes[3], Filter.least_side_px**2)


class BoxFilters:
    """`state` holds value, rate, variance, covariance and rate variance, each like `shapes_of`."""

    def __init__(self) -> None:
        self.state = np.zeros((5, 4, 0))

    @property
    def shapes(self) -> Floats:
        return self.state[0]

    @property
    def rates(self) -> Floats:
        return self.state[1]

    @property
    def variances(self) -> Floats:
        return self.state[2]

    @property
    def boxes(self) -> Floats:
        return (_TO_BOX @ self.state[0]).T

    def add(self, shapes: Floats) -> None:
        new = np.zeros((5, *shapes.shape))
        new[0], new[2], new[4] = shapes, measurement_noise(shapes), _FIRST_RATE * _area(shapes)
        self.state = np.concatenate([self.state, new], axis=2)

    def keep(self, which: Bools) -> None:
        self.state = self.state.compress(which, axis=2)

    def predict(self, seconds: float, process_noise_scale: float = 1.0) -> None:
        """`process_noise_scale` scales the variance of the objects' accelerations."""
        t, kept = seconds, np.exp(-seconds / Filter.size_settles_s)
        step = np.array(
            [
                [1, t, 0, 0, 0],
                [0, 1, 0, 0, 0],
                [0, 0, 1, 2 * t, t * t],
                [0, 0, 0, 1, t],
                [0, 0, 0, 0, 1],
            ]
        )
        area = _area(self.state[0])
        state = (step @ self.state.reshape(5, -1)).reshape(self.state.shape)
        process_noise = np.array([t**3 / 3, t * t / 2, t])[:, None, None] * (
            _ACCELERATION * process_noise_scale
        )
        process_noise[0] += _RANDOM_WALK * t
        state[2:] += process_noise * area
        state[1, 2:] *= kept
        np.maximum(state[0, 2:], 1.0, out=state[0, 2:])
        self.state = state

    def compensate_camera_motion(self, now_from_before: Floats) -> None:
        """Moves the boxes with the ground, as BoT-SORT's camera-motion compensation does."""
        value, rate, variance = self.state[:3]
        steps = warp(now_from_before, value[:2].T[:, None] + _STEPS)
        centre, local = steps[:, 0].T, steps[:, 1:] - steps[:, :1]
        variance[:2] += Filter.parallax**2 * ((centre - value[:2]) ** 2).sum(axis=0)
        rate[:2] = np.einsum("in,nij->jn", rate[:2], local)
        value[2:] *= np.hypot(*local[:, 0].T).clip(0.5, 2)
        value[:2] = centre

    def update(self, columns: Ints, shapes: Floats, noise: Floats) -> None:
        part = self.state.take(columns, axis=2)
        gain = part[2:4] / (part[2] + noise)
        part[:2] += gain * (shapes - part[0])
        part[4] -= gain[1] * part[3]
        part[2:4] = gain * noise
        self.state[:, :, columns] = part
