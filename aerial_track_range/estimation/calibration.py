"""The errors that hold for a whole flight, and what has been learned about them so far."""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.navigation.grades import Grade

FOCAL, RADIAL, CLOCK, YAW = 0, 1, 2, 8
MOUNT, TILT = slice(3, 6), slice(6, 8)
SIZE = 9
_NOMINAL_FOCAL = 0.025
# A calibration without distortion is usually from a data sheet, and real lenses are far from it.
_UNKNOWN_RADIAL, _MEASURED_RADIAL = 0.1, 0.02
_MEMORY_S = 90.0
# A gimbal in straight flight hardly shows the focal length, and small faults of the features then
# pull it anywhere. So a window that gives it less well than this is given little say.
_TELLING_FOCAL, _MOST_RESTRAINT = 0.07, 30.0


class Calibration:
    """Log focal length, radial distortion, the seconds that image stamps are late, the mount's
    error in camera axes, and the attitude's bias in world axes."""

    def __init__(self) -> None:
        self.value: Floats = np.zeros(SIZE)
        self.covariance: Floats = np.zeros((SIZE, SIZE))
        self._centre, self._least_sigma = np.zeros((2, SIZE))
        self._learned, self._learned_pull = np.zeros((SIZE, SIZE)), np.zeros(SIZE)

    @property
    def lens(self) -> Lens:
        return lens_of(self.value)

    def prior(self, grade: Grade, camera: Camera) -> tuple[Floats, Floats]:
        """Information matrix and vector: the grade's, plus that of keyframes now gone."""
        tilt, yaw = np.radians([grade.tilt_bias_deg, grade.yaw_bias_deg])
        focal = focal_sigma(grade, camera)
        radial = _MEASURED_RADIAL if any(camera.distortion) else _UNKNOWN_RADIAL
        # Clocks have heavy tails: the further off one proves to be, the less it is pulled back.
        clock = np.sqrt((3 * grade.clock_s**2 + (self.value - self._centre)[CLOCK] ** 2) / 3)
        sigma = np.array([focal, radial, clock, *[0.7 * tilt] * 3, tilt, tilt, yaw])
        weight = np.maximum(sigma, self._least_sigma) ** -2
        return np.diag(weight) + self._learned, weight * self._centre + self._learned_pull

    def restraint(self, prior: tuple[Floats, Floats]) -> tuple[float, float]:
        """The weight with which to hold a guessed focal length, and the value to hold it at."""
        before = np.linalg.inv(prior[0])
        weakness = (self._focal_evidence(prior) * _TELLING_FOCAL**2) ** -2
        return min(weakness, _MOST_RESTRAINT) / before[FOCAL, FOCAL], before[FOCAL] @ prior[1]

    def accumulate_prior(
        self, prior: tuple[Floats, Floats], share: float, seconds: float, guessed: bool
    ) -> None:
        """Keep the `share` of the window's evidence that is about to leave it.

        A `guessed` focal length is learned only from telling windows, and kept through the others.
        """
        information, keep = np.linalg.inv(self.covariance), np.exp(-seconds / _MEMORY_S)
        gained, pull = information - prior[0], information @ self.value - prior[1]
        if guessed and self._focal_evidence(prior) < 2 / _TELLING_FOCAL**2:
            gained, pull = marginalise(FOCAL, gained, pull)
            others, other_pull = marginalise(FOCAL, self._learned, self._learned_pull)
            self._learned = self._learned - (1 - keep) * others
            self._learned_pull, keep = self._learned_pull - (1 - keep) * other_pull, 1.0
        self._learned = keep * self._learned + share * gained
        self._learned_pull = keep * self._learned_pull + share * pull

    def _focal_evidence(self, prior: tuple[Floats, Floats]) -> float:
        """The information that the last window added."""
        before = np.linalg.inv(prior[0])[FOCAL, FOCAL]
        return max(float(1 / self.covariance[FOCAL, FOCAL] - 1 / before), 1.0)

    def release(self, index: int, value: float, sigma: float) -> None:
        """One error has turned out to be about `value`, whatever was believed before."""
        self.value[index] = self._centre[index] = value
        self._least_sigma[index] = sigma
        self._learned, self._learned_pull = marginalise(index, self._learned, self._learned_pull)

    def restart(self, prior: tuple[Floats, Floats]) -> None:
        """Drop what the current window has suggested."""
        self.covariance = np.linalg.inv(prior[0])
        self.value = self.covariance @ prior[1]


def marginalise(index: int, information: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """What is left of some evidence when one error may be anything."""
    column = information[index] / max(information[index, index], 1e-9)
    return information - np.outer(column, information[index]), pull - column * pull[index]


def focal_sigma(grade: Grade, camera: Camera) -> float:
    return max(grade.focal, _NOMINAL_FOCAL * camera.nominal, camera.spread)


def lens_of(value: Floats) -> Lens:
    return Lens(float(value[FOCAL]), float(value[RADIAL]))


def corrected_attitude(world_from_camera: Floats, value: Floats) -> Floats:
    mount, tilt, yaw = rotations.exp(
        np.array([value[MOUNT], [*value[TILT], 0], [0, 0, value[YAW]]])
    )
    return tilt @ yaw @ world_from_camera @ mount
