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
from aerial_track_range.landing.exposure import exposed_like
from aerial_track_range.landing.motion import robust_spread, without_specks

_VIEWS = 2
_RENEW_NS, _RENEW_ZOOM, _RENEW_UNSEEN = NS // 2, 1.08, 0.04
# In grey levels, and in patches by which a view may be out of place.
_LEAST_DIFFERENCE, _SLIP = 12.0, 0.25
_SIGMAS, _LEAST_AREA = 7.0, 7
_RARITY = 0.11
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
        squared = np.full(image.shape[:2], np.nan, np.float32)
        expected: list[tuple[Floats, Floats]] = []
        slack = cv2.transform(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _NEIGHBOURS), _SUM)
        slack = 1 + (_SLIP / _LEAST_DIFFERENCE * slack) ** 2
        for view in reversed(self._views):
            expected.insert(0, _expected(view, image))
            squared = np.fmin(squared, _squared_distance(image, *expected[0], slack))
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

    def _learn(
        self, stamp_ns: int, image: Floats, expected: list[tuple[Floats, Floats]], withheld: Bools
    ) -> None:
        """Under what is withheld, the ground stays as it was last seen."""
        cells = np.dstack([image, np.ones(image.shape[:2], np.float32)])
        hidden = cv2.dilate(withheld.view(np.uint8), _MARGIN).view(bool)
        cells[hidden, 3] = np.nan
        for colours, coarseness in expected:
            kept = hidden & np.isfinite(coarseness)
            cells[kept, :3], cells[kept, 3] = colours[kept], coarseness[kept]
        self._views = [*self._views, _View(stamp_ns, cells, np.eye(3))][-_VIEWS:]


def _expected(view: _View, image: Floats) -> tuple[Floats, Floats]:
    """Its colours and coarseness as they would be now: in place, and at the present exposure."""
    unseen = (0, 0, 0, np.nan)
    cells: Floats = cv2.warpPerspective(
        view.cells, view.now_from_then, image.shape[1::-1], borderValue=unseen
    )
    coarseness = cells[..., 3] * view.zoom
    colours = exposed_like(cv2.cvtColor(cells, cv2.COLOR_BGRA2BGR), image, np.isfinite(coarseness))
    return colours, coarseness


def _squared_distance(image: Floats, colours: Floats, coarseness: Floats, slack: Floats) -> Floats:
    """Ground that has long been hidden is remembered coarsely, so the image is blurred to match."""
    matched = image
    for sigma in _BLURS:
        if (coarse := coarseness > 1.4 * sigma).any():
            matched = np.where(coarse[..., None], cv2.GaussianBlur(image, (0, 0), sigma), matched)
    apart = matched - colours
    # The exposure is fitted to the common levels, and is less sure far from them.
    rare = cv2.transform(abs(colours - cv2.mean(image)[1]), _SUM) * (_RARITY / _LEAST_DIFFERENCE)
    squared = cv2.blur(cv2.transform(apart * apart, _SUM) / (slack + rare * rare), (3, 3)).clip(0)
    unseen = cv2.dilate(np.isnan(coarseness).view(np.uint8), _NEIGHBOURS)
    return np.where(unseen, np.float32(np.nan), squared)
