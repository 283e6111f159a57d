"""A calibrated camera: pixels to rays and back.

Pixels count from the image's corner, so the first pixel's centre is 0.5, 0.5; `cx` and `cy` are
those of a camera matrix, where it is 0, 0. Camera axes are optical: right, down, forward.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError

_ASPECT_TOLERANCE = 0.005
# Far above any focal length or distortion term, and far below where the polynomials overflow.
_LARGEST_NUMBER = 1e9
_FULL_FRAME_DIAGONAL_MM = float(np.hypot(36, 24))
# The main cameras of most drones span 55° to 85°.
_USUAL_DEG, _USUAL_SPREAD = 70.0, 0.16
_FISHEYE = dict.fromkeys(("", "plumb_bob", "rational_polynomial", "radtan", "none"), False)
_FISHEYE |= dict.fromkeys(("equidistant", "fisheye", "equi"), True)


@dataclass(frozen=True)
class Camera:
    """`distortion` is OpenCV's: k1, k2, p1, p2, k3..k6, or k1..k4 for a fisheye.

    `nominal` marks figures from a data sheet or photo tags, which are trusted less. `spread`
    is the relative standard deviation of a focal length that is rougher still.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    nominal: bool = False
    spread: float = 0.0

    def __post_init__(self) -> None:
        if not (self.fx > 0 and self.fy > 0):
            raise InputError(f"The focal length is {self.fx:g}, {self.fy:g}: not calibrated.")
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if min(self.width, self.height) <= 0 or not (np.abs(numbers) < _LARGEST_NUMBER).all():
            raise InputError("The calibration has no image size, or a value that no lens has.")

    @classmethod
    def centred(cls, width: int, height: int, focal_px: float) -> "Camera":
        """A nominal camera of which only the focal length is known."""
        return cls(
            width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2, (), False, True
        )

    @classmethod
    def spanning(cls, width: int, height: int, degrees: float) -> "Camera":
        """A nominal camera with this field of view across its width."""
        return cls.centred(width, height, float(width / 2 / np.tan(np.radians(degrees) / 2)))

    @classmethod
    def equivalent(cls, width: int, height: int, focal_mm: float) -> "Camera":
        """A nominal camera with this 35 mm equivalent focal length."""
        # A wide image is a crop of a 4:3 sensor, and the equivalent is that of the whole sensor.
        long, short = max(width, height), min(width, height)
        diagonal = np.hypot(long, 0.75 * long if long > 1.6 * short else short)
        return cls.centred(width, height, float(focal_mm * diagonal / _FULL_FRAME_DIAGONAL_MM))

    @classmethod
    def usual(cls, width: int, height: int) -> "Camera":
        """A guess, for a camera of which nothing is known."""
        focal_px = cls.spanning(max(width, height), 1, _USUAL_DEG).fx
        return replace(cls.centred(width, height, focal_px), spread=_USUAL_SPREAD)

    def resized(self, width: int, height: int) -> "Camera":
        """The same lens for images that were scaled to another size."""
        if (width, height) == (self.width, self.height):
            return self
        x, y = width / self.width, height / self.height
        if abs(x / y - 1) > _ASPECT_TOLERANCE:
            raise InputError(
                f"The calibration is for {self.width}x{self.height} but the images are "
                f"{width}x{height}, a different shape. Calibrate at the size you record."
            )
        centre = {"cx": (self.cx + 0.5) * x - 0.5, "cy": (self.cy + 0.5) * y - 0.5}
        return replace(self, width=width, height=height, fx=self.fx * x, fy=self.fy * y, **centre)  # type: ignore[arg-type]

    def rays(self, pixels: Floats) -> Floats:
        """Directions (x, y, 1) through `pixels`; NaN outside what the lens model covers."""
        seen = (pixels - (self.cx + 0.5, self.cy + 0.5)) / (self.fx, self.fy)
        ideal = seen
        if self._bends:
            radii, bent = self._profile
            for step in range(4 if self._tangential.any() else 1):
                radial = seen - self._skew(ideal) if step else seen
                radius = np.hypot(radial[..., 0], radial[..., 1]).clip(1e-6)
                ideal = radial * (np.interp(radius, bent, radii, right=np.nan) / radius)[..., None]
        return np.concatenate([ideal, np.ones_like(ideal[..., :1])], axis=-1)

    def pixels(self, points: Floats) -> Floats:
        """Where points in camera axes appear; NaN behind the camera or outside the lens model."""
        ideal = points[..., :2] / np.where(points[..., 2:] > 1e-9, points[..., 2:], np.nan)
        seen = ideal
        if self._bends:
            radius = np.hypot(ideal[..., 0], ideal[..., 1]).clip(1e-6)
            gain = np.where(radius <= self._profile[0][-1], self._bent(radius) / radius, np.nan)
            seen = ideal * gain[..., None] + self._skew(ideal)
        return seen * (self.fx, self.fy) + (self.cx + 0.5, self.cy + 0.5)

    @cached_property
    def _bends(self) -> bool:
        return self.fisheye or any(self.distortion)

    @cached_property
    def _coefficients(self) -> Floats:
        return np.array([*self.distortion, *[0.0] * 8][:8])

    @cached_property
    def _tangential(self) -> Floats:
        return np.zeros(2) if self.fisheye else self._coefficients[2:4]

    @cached_property
    def _profile(self) -> tuple[Floats, Floats]:
        """Ideal and distorted radii, up to where the polynomial folds back on itself."""
        radii = np.tan(np.linspace(0, np.radians(85), 4000))
        bent = self._bent(radii)
        end = int(np.append(np.diff(bent) <= 0, True).argmax()) + 1
        return radii[:end], bent[:end]

    def _bent(self, radius: Floats) -> Floats:
        k = self._coefficients
        if self.fisheye:
            angle = np.arctan(radius)
            return angle * np.polyval([*k[3::-1], 1], angle**2)
        square = radius**2
        return radius * np.polyval([*k[[4, 1, 0]], 1], square) / np.polyval([*k[:4:-1], 1], square)

    def _skew(self, ideal: Floats) -> Floats:
        swapped = self._tangential[::-1]
        return 2 * ideal * (ideal @ swapped)[..., None] + (ideal**2).sum(-1)[..., None] * swapped


def camera_from(
    width: float, height: float, matrix: Iterable[float], model: str, distortion: Iterable[float]
) -> Camera:
    if model.lower() not in _FISHEYE:
        raise InputError(
            f"The distortion model '{model}' is not one of {', '.join(filter(None, _FISHEYE))}."
        )
    numbers, fisheye = list(map(float, matrix)), _FISHEYE[model.lower()]
    terms = tuple(map(float, distortion))
    if len(numbers) != 9:
        raise InputError(
            f"Its camera matrix has {len(numbers)} numbers, not 9. Decimals need a point."
        )
    if any(terms[4 if fisheye else 8 :]):
        raise InputError(
            f"It has {len(terms)} distortion terms; at most 8 are used, or 4 for a fisheye."
        )
    fx, _, cx, _, fy, cy, *_ = numbers
    return Camera(int(width), int(height), fx, fy, cx, cy, terms, fisheye)
