"""What is on the ground that was not there before.

As in PatchCore, each patch is scored by its nearest neighbour in a bounded memory of normal views.
Here the memory is carried along with the ground, so a patch is compared only with its own place,
and a green coat does not pass for grass that lies elsewhere.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerial_track_range.arrays import Bools, Floats
from aerial_track_range.frame import NS
from aerial_track_range.landing.motion import robust_spread, without_specks

_VIEWS = 2
_RENEW_NS, _RENEW_ZOOM, _RENEW_UNSEEN = NS // 2, 1.08, 0.04
# In grey levels, and in patches by which a view may be out of place.
_LEAST_DIFFERENCE, _SLIP = 11.0, 0.25
_SIGMAS, _LEAST_AREA = 7.0, 4
_BLURS = (1.0, 2.2, 4.5)
_NEIGHBOURS, _MARGIN = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_SUM = np.ones((1, 3), np.float32) / 3


@dataclass(frozen=True)
class Anomalies:
    """`scores` are 1 at the threshold. `known` is where the memory has seen the ground."""

    scores: Floats
    mask: Bools
    known: Bools


@dataclass(frozen=True)
class _View:
    """`cells` are blue, green, red, and how many times coarser than the view's own they are;
    that is NaN where the ground was not seen."""

    stamp_ns: int
    cells: Floats
    now_from_then: Floats

    @property
    def zoom(self) -> float:
        return float(np.sqrt(abs(np.linalg.det(self.now_from_then[:2, :2]))))


class NormalGround:
    """Takes small colour images of floats. A patch is 3 by 3 of their pixels."""

    def __init__(self) -> None:
        self._views: list[_View] = []

    def update(
        self, stamp_ns: int, image: Floats, now_from_before: Floats, occupied: Bools
    ) -> Anomalies:
        """Neither what is `occupied` nor what is anomalous is learned, however long it stays."""
        self._views = [
            replace(view, now_from_then=now_from_before @ view.now_from_then)
            for view in self._views
        ]
        squared, expected = np.full(image.shape[:2], np.nan, np.float32), []
        slack = cv2.transform(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _NEIGHBOURS), _SUM)
        slack = 1 + (_SLIP / _LEAST_DIFFERENCE * slack) ** 2
        for view in reversed(self._views):
            expected.insert(0, _expected(view, image))
            squared = np.fmin(squared, _squared_distance(image, expected[0], slack))
            if not (squared > _LEAST_DIFFERENCE**2).any():
                break  # older views could only make a patch less anomalous
        known = np.isfinite(squared)
        distance = np.sqrt(np.where(known, squared, np.float32(0)))
        median, sigma = robust_spread(distance)
        # Were most of the view to change, its spread must not hide that.
        scores = distance / np.clip(
            median + _SIGMAS * sigma, _LEAST_DIFFERENCE, 2 * _LEAST_DIFFERENCE
        )
        mask = without_specks(scores > 1, _LEAST_AREA)
        if self._due(stamp_ns, known):
            self._learn(stamp_ns, image, expected, mask | occupied)
        return Anomalies(scores, mask, known)

    def _due(self, stamp_ns: int, known: Bools) -> bool:
        if len(self._views) < _VIEWS:
            return True
        last = self._views[-1]
        zoomed = abs(np.log(last.zoom)) > np.log(_RENEW_ZOOM)
        shifted = (~known[2:-2, 2:-2]).mean() > _RENEW_UNSEEN
        return bool(zoomed or shifted or stamp_ns - last.stamp_ns > _RENEW_NS)

    def _learn(self, stamp_ns: int, image: Floats, expected: list[Floats], withheld: Bools) -> None:
        """Under what is withheld, the ground stays as it was last seen."""
        cells = np.dstack([image, np.ones(image.shape[:2], np.float32)])
        hidden = cv2.dilate(withheld.view(np.uint8), _MARGIN).view(bool)
        cells[hidden, 3] = np.nan
        for older in expected:
            kept = hidden & np.isfinite(older[..., 3])
            cells[kept] = older[kept]
        self._views = [*self._views, _View(stamp_ns, cells, np.eye(3))][-_VIEWS:]


def _expected(view: _View, image: Floats) -> Floats:
    """The view as the camera would see it now: in place, and at the present exposure."""
    unseen = (0, 0, 0, np.nan)
    cells: Floats = cv2.warpPerspective(
        view.cells, view.now_from_then, image.shape[1::-1], borderValue=unseen
    )
    cells[..., 3] *= view.zoom
    then, now = cells[2::5, 2::5].reshape(-1, 4), image[2::5, 2::5].reshape(-1, 3)
    usable = np.isfinite(then[:, 3]) & (np.maximum(then[:, :3], now) < 250).all(axis=1)
    if usable.sum() < 30:
        return cells
    # Each channel gets a parabola, which follows gain, gamma and white balance.
    levels, wanted = then[usable, :3].T / 128 - 1, now[usable].T[..., None]
    design, weight = (
        np.stack([np.ones_like(levels), levels, levels**2], axis=2),
        np.ones_like(wanted),
    )
    for tolerance in (12, 5, 0):
        weighted = (design * weight).swapaxes(1, 2)
        curves = np.linalg.solve(weighted @ design + np.diag([0, 1e-3, 0.5]), weighted @ wanted)
        if tolerance:
            weight = 1 / (1 + ((design @ curves - wanted) / tolerance) ** 2) ** 2
    # The same parabolas as two colour matrices, which leave the fourth channel as it is.
    a, b, c = curves[..., 0].T
    slopes = np.c_[np.diag([*c / 128**2, 0]), [*(b - 2 * c) / 128, 1]]
    offsets = np.c_[np.eye(4), [*a - b + c, 0]]
    unseen_ground = np.isnan(cells[..., 3])
    cells[..., 3][unseen_ground] = 0
    cells = cv2.transform(cells * cv2.transform(cells, slopes), offsets).clip(0, 255)
    cells[..., 3][unseen_ground] = np.nan
    return cells


def _squared_distance(image: Floats, cells: Floats, slack: Floats) -> Floats:
    """Ground that has long been hidden is remembered coarsely, so the image is blurred to match."""
    coarseness, matched = cells[..., 3], image
    for sigma in _BLURS:
        if (coarse := coarseness > 1.4 * sigma).any():
            matched = np.where(coarse[..., None], cv2.GaussianBlur(image, (0, 0), sigma), matched)
    apart = matched - cv2.cvtColor(cells, cv2.COLOR_BGRA2BGR)
    squared = cv2.blur(cv2.transform(apart * apart, _SUM) / slack, (3, 3)).clip(0)
    unseen = cv2.dilate(np.isnan(coarseness).view(np.uint8), _NEIGHBOURS)
    return np.where(unseen, np.float32(np.nan), squared)
