"""The errors that hold for a whole flight, and what earlier keyframes have shown about them.

Marginalisation is approximate. Done exactly, dropping a keyframe would leave a dense prior on the
other poses and the calibration, tied to the point at which it was linearised (Sibley, Matthies and
Sukhatme, Sliding window filter, 2010). Here nothing is kept on the poses. On the calibration, the
window's evidence is taken to be spread evenly over its time, and the share of the time that leaves
with the oldest keyframe is added to the prior. So no evidence counts twice, but navigation errors
that last longer than a window are taken as independent. The prior fades, which bounds that fault.
"""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.statistics import GATE_SIGMAS
from aerial_track_range.estimation.config import Noise
from aerial_track_range.estimation.gaussian import Gaussian
from aerial_track_range.estimation.state import (
    CALIBRATION_BLOCKS,
    CALIBRATION_SIZE,
    CLOCK,
    COLUMNS,
    FOCAL,
)
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.grades import Grade
from aerial_track_range.terrain.state import Viewpoint


class Calibration:
    """`value` and `covariance` are the latest estimate, laid out as in `state`."""

    def __init__(self) -> None:
        self.value, self._centre, self._least_sigma = np.zeros((3, CALIBRATION_SIZE))
        self.covariance: Floats = np.zeros((CALIBRATION_SIZE, CALIBRATION_SIZE))
        self._evidence = Gaussian(self.covariance.copy(), self.value.copy())

    def prior(self, grade: Grade, camera: Camera) -> Gaussian:
        """The grade's, plus the evidence of keyframes now gone."""
        tilt, yaw = np.radians([grade.tilt_bias_deg, grade.yaw_bias_deg])
        sigmas = {
            "focal": focal_sigma(grade, camera),
            "radial": Noise.measured_radial if any(camera.distortion) else Noise.unknown_radial,
            # Clocks have heavy tails: the further off one proves to be, the less it is pulled back.
            "clock": np.hypot(grade.clock_s, (self.value - self._centre)[CLOCK] / GATE_SIGMAS**0.5),
            "mount": tilt / np.sqrt(2),
            "tilt": tilt,
            "yaw": yaw,
        }
        sigma = np.repeat(
            [sigmas[name] for name in CALIBRATION_BLOCKS], [*CALIBRATION_BLOCKS.values()]
        )
        weight = np.maximum(sigma, self._least_sigma) ** -2
        return Gaussian(np.diag(weight), weight * self._centre).plus(self._evidence)

    def accumulate_prior(
        self, evidence: Gaussian, share: float, seconds: float, focal_held: bool
    ) -> None:
        """Keeps the `share` of a window's evidence that leaves it after these `seconds`.

        While the focal length is held, what is known of it neither grows nor fades.
        """
        fading = self._evidence
        if focal_held:
            evidence, fading = evidence.marginalise(FOCAL), fading.marginalise(FOCAL)
        faded = np.expm1(-seconds / Noise.calibration_memory_s)
        self._evidence = self._evidence.plus(fading, faded).plus(evidence, share)

    def release(self, block: str, value: float, sigma: float) -> None:
        """A block of one number has turned out to be about `value`, whatever was believed."""
        index = COLUMNS[block].start
        self.value[index] = self._centre[index] = value
        self._least_sigma[index], self._evidence = sigma, self._evidence.marginalise(index)


def focal_sigma(grade: Grade, camera: Camera) -> float:
    return max(grade.focal, Noise.nominal_focal * camera.nominal, camera.spread)


def viewpoint(
    position_m: Floats, world_from_camera: Floats, covariance: Floats, grade: Grade
) -> Viewpoint:
    """A pose with the errors that the calibration's `covariance` and the grade leave in it."""
    jacobian = np.zeros((3, CALIBRATION_SIZE))
    jacobian[:, COLUMNS["mount"]] = world_from_camera
    jacobian[:2, COLUMNS["tilt"]], jacobian[2, COLUMNS["yaw"]] = np.eye(2), 1
    variance = (
        np.diag(jacobian @ covariance @ jacobian.T) + np.radians(grade.attitude_jitter_deg) ** 2
    )
    tilt, yaw = np.sqrt([variance[:2].mean(), variance[2]]).tolist()
    return Viewpoint(position_m, world_from_camera, grade.position_bias_m, tilt, yaw)
