"""How the view moved between two grey images, by phase correlation.

One correlation of the whole view gives a shift, but turning and zooming smear its peak. So the
earlier image is warped by the estimate so far, a grid of patches is correlated, and a homography is
fitted to their shifts; a second round leaves each patch almost nothing to find.
"""

import cv2
import numpy as np
from scipy import fft

from aerial_track_range.common.arrays import Floats

_PATCH_PX, _GRID = 48, (4, 3)
_WHOLE_PX = 64
_LEAST_PEAK, _LEAST_PATCHES = 0.25, 5
_SETTLED_PX, _MOST_ROUNDS = 0.8, 4
_AGREEING_PX = 0.7
# In grey levels; the correlation that shows the same ground, where unrelated views stay under 0.3;
# and the share of the misfit that a motion may leave and still count as one.
_MOTTLING, _LEAST_FIT, _LEAST_GAIN = 1.5, 0.6, 0.9


class _Correlator:
    def __init__(self, side: int) -> None:
        self._side = side
        self._window = np.outer(*[np.hanning(side + 2)[1:-1] ** 0.7] * 2).astype(np.float32)
        y, x = np.meshgrid(fft.fftfreq(side), fft.rfftfreq(side), indexing="ij")
        # The finest detail is mostly noise and aliasing. This also makes the peak a Gaussian.
        band = np.exp(-(x**2 + y**2) / (2 * 0.19**2))
        self._band = (band / fft.irfft2(band)[0, 0]).astype(np.float32)

    def spectra(self, patches: Floats) -> Floats:
        """With the magnitudes taken out, but for those too weak to have a true phase."""
        found = fft.rfft2((patches - patches.mean(axis=(1, 2), keepdims=True)) * self._window)
        return found / (abs(found) + np.float32(0.3 * self._side))

    def shifts(self, before: Floats, now: Floats) -> tuple[Floats, Floats]:
        """For each pair of spectra, x and y, and the height of the peak, which is at most 1."""
        side, surface = self._side, fft.irfft2(now * before.conj() * self._band)
        y, x = np.divmod(surface.reshape(len(now), -1).argmax(axis=1), side)
        rows, near = np.arange(len(now))[:, None], np.arange(-1, 2)
        across = surface[rows, y[:, None], (x[:, None] + near) % side]
        down = surface[rows, (y[:, None] + near) % side, x[:, None]]
        left, middle, right = np.log(np.stack([across, down]).clip(1e-4)).T
        between = (right - left) / (2 * (2 * middle - left - right)).clip(1e-6)
        return (np.array([x, y]).T + side // 2) % side - side // 2 + between, across[:, 1]


_PATCHES, _WHOLE = _Correlator(_PATCH_PX), _Correlator(_WHOLE_PX)


def register(before: Floats, now: Floats, guess: Floats) -> Floats | None:
    """The homography in OpenCV's coordinates, or None where the two do not show the same ground.

    `guess` is tried first, and then the shift of the whole view.
    """
    height, width = now.shape
    if min(height, width) < 1.5 * _PATCH_PX:
        return None
    xs, ys = (
        np.linspace(0.04 * length, 0.96 * length - _PATCH_PX, count).astype(int)
        for length, count in zip((width, height), _GRID, strict=True)
    )
    corners = [(x, y) for y in ys.tolist() for x in xs.tolist()]
    if (found := _refined(before, now, guess, corners)) is not None:
        return found
    small = [
        cv2.resize(each, (_WHOLE_PX,) * 2, interpolation=cv2.INTER_AREA) for each in (before, now)
    ]
    shift, _ = _WHOLE.shifts(*_WHOLE.spectra(np.array(small))[:, None])
    guess = np.eye(3)
    guess[:2, 2] = shift[0] * (width, height) / _WHOLE_PX
    found = _refined(before, now, guess, corners)
    return _register_by_ecc(before, now) if found is None else found


def _register_by_ecc(before: Floats, now: Floats) -> Floats | None:
    """An encoder leaves smooth tarmac only its broad mottling, which phase correlation drowns in
    the finer noise. That mottling is aligned directly, by the enhanced correlation coefficient
    (Evangelidis and Psarakis, 2008). It is clipped, so that no one object can lead the fit."""
    halves = (cv2.pyrDown(each) for each in (before, now))
    a, b = ((each - cv2.blur(each, (11, 11))).clip(-_MOTTLING, _MOTTLING) for each in halves)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)
    start, every = np.eye(2, 3, dtype=np.float32), np.ones(a.shape, np.uint8)
    try:
        fit, found = cv2.findTransformECC(a, b, start, cv2.MOTION_AFFINE, stop, every, 1)
    except cv2.error:  # it did not converge
        return None
    if not fit > _LEAST_FIT or abs(found[:, :2] - np.eye(2)).max() > 0.1:
        return None
    if 1 - fit > _LEAST_GAIN * (1 - cv2.computeECC(a, b)):
        return np.eye(3)  # or the jitter of the fit would make a frozen view seem to move
    return np.vstack([found * (1, 1, 2), (0, 0, 1)])


def _refined(
    before: Floats, now: Floats, motion: Floats, corners: list[tuple[int, int]]
) -> Floats | None:
    def spectra(image: Floats) -> Floats:
        patches = [image[y : y + _PATCH_PX, x : x + _PATCH_PX] for x, y in corners]
        return _PATCHES.spectra(np.array(patches))

    size, wanted = now.shape[::-1], spectra(now)
    middles = np.array(corners) + (_PATCH_PX - 1) / 2
    for _ in range(_MOST_ROUNDS):
        warped = cv2.warpPerspective(before, motion, size, borderMode=cv2.BORDER_REPLICATE)
        shifts, peaks = _PATCHES.shifts(spectra(warped), wanted)
        if (peaks > _LEAST_PEAK / 2).sum() < _LEAST_PATCHES - 1:
            return None
        step, agreeing = _fitted(middles, shifts, peaks, np.array(size))
        motion, sure = step @ motion, agreeing & (peaks > _LEAST_PEAK)
        if sure.sum() >= _LEAST_PATCHES and abs(shifts[sure]).max() < _SETTLED_PX:
            break
    return motion / motion[2, 2] if sure.sum() >= _LEAST_PATCHES else None


def _fitted(middles: Floats, shifts: Floats, peaks: Floats, size: Floats) -> tuple[Floats, Floats]:
    """A small homography by reweighted least squares, and which patches agree with it.

    Beyond a similarity it is held back, so that patches on a moving object cannot bend it.
    """
    half = size.max() / 2
    to_unit = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, half]]) / half
    x, y = ((middles - size / 2) / half).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    design = np.hstack(
        [[one, zero, x, -y, x, y, x * x, x * y], [zero, one, y, x, -y, x, x * y, y * y]]
    ).T
    misses = np.hypot(*(shifts - np.median(shifts, axis=0)).T)
    for tolerance in (3.0, 1.0, 0.3, 0.15):
        weight = np.tile(peaks.clip(0) ** 2 / (1 + (misses / tolerance) ** 2) ** 2, 2)
        normal = design.T * weight @ design + np.diag([1e-9] * 4 + [0.004 * tolerance] * 4)
        found = np.linalg.solve(normal, design.T * weight @ shifts.T.ravel())
        misses = np.hypot(*((design @ found).reshape(2, -1) - shifts.T))
    right, down, zoom, turn, stretch, shear, p, q = found / half
    step = [
        [zoom + stretch, shear - turn, right],
        [shear + turn, zoom - stretch, down],
        [-p, -q, 0],
    ]
    return np.linalg.inv(to_unit) @ (np.eye(3) + step) @ to_unit, misses < _AGREEING_PX
