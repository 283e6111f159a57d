"""What the images show to be wrong with a calibration."""

import math
from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats


@dataclass(frozen=True)
class Lens:
    """A correction to the calibration: x' = x exp(-log_focal) (1 + radial |x|^2)."""

    log_focal: float = 0.0
    radial: float = 0.0

    def corrected(self, rays: Floats) -> Floats:
        return np.concatenate([rays[..., :2] * self.gain(rays)[0], rays[..., 2:]], axis=-1)

    def gain(self, rays: Floats) -> tuple[Floats, Floats]:
        """The factor on x and y, and the derivative of its log by `radial`."""
        square = rays[..., :1] ** 2 + rays[..., 1:2] ** 2
        bend = 1 + self.radial * square
        return math.exp(-self.log_focal) * bend, square / bend

    def uncorrected(self, points: Floats) -> Floats:
        """Takes points at any depth. NaN beyond where a negative `radial` folds the image back.

        The radius r solves the cubic r (1 + radial r^2) = s. With t = 1.5 s sqrt(3 |radial|), the
        triple-angle identity gives r / s = 3 sinh(asinh(t) / 3) / t, or the same with sin and asin
        where `radial` is negative.
        """
        found = points[..., :2] * math.exp(self.log_focal)
        if self.radial:
            radius = np.hypot(found[..., :1], found[..., 1:]) / abs(points[..., 2:]).clip(1e-9)
            t = (1.5 * math.sqrt(3 * abs(self.radial)) * radius).clip(1e-9)
            if self.radial > 0:
                found = found * (3 * np.sinh(np.arcsinh(t) / 3) / t)
            else:
                found = found * (3 * np.sin(np.arcsin(np.where(t <= 1, t, np.nan)) / 3) / t)
        return np.concatenate([found, points[..., 2:]], axis=-1)
