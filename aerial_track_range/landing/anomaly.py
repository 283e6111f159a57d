"""What is on the ground that was not there before.

As in PatchCore, each patch is scored by its nearest neighbour in a bounded memory of normal views.
Here the memory is carried along with the ground, so a patch is compared only with its own place,
and a green coat does not pass for grass that lies elsewhere.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.landing.exposure import match_exposure
from aerial_track_range.landing.motion import area_opening, robust_spread
from aerial_track_range.landing.window import dilate, zoom_of

_VIEWS = 2
_RENEW_NS, _RENEW_ZOOM, _RENEW_UNSEEN = NS // 2, 1.08, 0.04
# In grey levels, and in patches by which a view may be out of place.
_LEAST_DIFFERENCE, _SLIP = 12.0, 0.25
_SIGMAS, _LEAST_AREA = 7.0, 7
_RARITY = 0.11
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SUM = np.ones((1, 3), np.float32) / 3


@dataclass(frozen=True)
class Anomalies:
    """`scores` are 1 at the threshold. `known` is where the memory has seen the ground."""

    scores: Floats
    mask: Bools
    known: Bools


@dataclass(frozen=True)
class _View:
    """`cells` are blue, green and red, and NaN where the ground was not seen."""

    stamp_ns: int
    cells: Floats
    now_from_then: Floats


class BackgroundModel:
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
        squared = np.full(image.shape[:2], np.nan, np.float32)
        expected: list[Floats] = []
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
        mask = area_opening(scores > 1, _LEAST_AREA)
        if self._due(stamp_ns, known):
            self._learn(stamp_ns, image, expected, mask | occupied)
        return Anomalies(scores, mask, known)

    def _due(self, stamp_ns: int, known: Bools) -> bool:
        if len(self._views) < _VIEWS:
            return True
        last = self._views[-1]
        zoomed = abs(np.log(zoom_of(last.now_from_then))) > np.log(_RENEW_ZOOM)
        shifted = (~known[2:-2, 2:-2]).mean() > _RENEW_UNSEEN
        return bool(zoomed or shifted or stamp_ns - last.stamp_ns > _RENEW_NS)

    def _learn(self, stamp_ns: int, image: Floats, expected: list[Floats], withheld: Bools) -> None:
        """Under what is withheld, the ground stays as it was last seen."""
        cells, hidden = image.copy(), dilate(withheld, 2)
        cells[hidden] = np.nan
        for colours in expected:
            kept = hidden & np.isfinite(colours[..., 0])
            cells[kept] = colours[kept]
        self._views = [*self._views, _View(stamp_ns, cells, np.eye(3))][-_VIEWS:]


def _expected(view: _View, image: Floats) -> Floats:
    """Its colours as they would be now: in place, and at the present exposure."""
    size, unseen = image.shape[1::-1], (np.nan,) * 3
    cells: Floats = cv2.warpPerspective(view.cells, view.now_from_then, size, borderValue=unseen)
    return match_exposure(cells, image, np.isfinite(cells[..., 0]))


def _squared_distance(image: Floats, colours: Floats, slack: Floats) -> Floats:
    unseen, apart = dilate(np.isnan(colours[..., 0]), 1), image - colours
    # The exposure is fitted to the common levels, and is less sure far from them.
    rare = cv2.transform(abs(colours - cv2.mean(image)[1]), _SUM) * (_RARITY / _LEAST_DIFFERENCE)
    squared = cv2.patchNaNs(cv2.transform(apart * apart, _SUM) / (slack + rare * rare), 0)
    return np.where(unseen, np.float32(np.nan), cv2.blur(squared, (3, 3)).clip(0))
