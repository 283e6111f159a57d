"""Recognises the aircraft's own shadow, and puts the light back into it.

A dark spot is that shadow only if it dims the ground without changing its hue, is as symmetric as
a multirotor, and slides over the ground in a way that nothing on the ground does. Either it keeps
its place in the image, opposite the sun, while the ground moves under it, or the texture of ground
that was seen in the light shows through it. A dark thing that stays on its ground never qualifies.
"""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.landing.paint import Paint
from aerial_track_range.landing.window import OPPONENT, Layer, Window, grown, joined_to, zoom_of
from aerial_track_range.motion.features import warp

# Shares of the light that remains: at a spot's outline, and at least in its core.
_DIMMED, _DEEPEST = 0.87, 0.2
# The sky that lights a shadow is blue. These bound the log of a channel's gain over green's.
_BLUE, _RED = (-0.2, 0.75), (-0.3, 0.2)
_LEAST_CELLS, _MOST_SPOTS, _SYMMETRY = 8, 6, 0.7
_WATCHED_NS, _LEAST_WATCHED_NS, _MISSED_NS = 3 * NS // 2, NS // 4, NS // 2
# The slide must be well over the error of a spot's centre, and its drift in the image well under.
_LEAST_SLIDE_CELLS, _MOST_DRIFT, _JITTER_CELLS = 2.0, 0.5, 0.5
_SEE_THROUGH, _LEAST_TEXTURE_CELLS = 0.6, 60
# Beyond the zoom of the ground, a second. More would let it spread over something dark.
_MOST_GROWTH = 1.0
# An encoder smears colour across the thin arms, by up to this share of the shadow's depth.
_SMEAR = 0.15
_TO_BGR = np.linalg.inv(OPPONENT)
_Part = tuple[slice, slice]


@dataclass(frozen=True)
class _Spot:
    """In the image's pixels. `gain` is the share of blue, green and red left in its core."""

    centre: Floats
    radius: float
    gain: Floats

    @property
    def is_shade(self) -> bool:
        blue, _, red = np.log(self.gain / self.gain[1])
        hue = _BLUE[0] < blue < _BLUE[1] and _RED[0] < red < _RED[1]
        return bool(hue and _DEEPEST < self.gain[1] < _DIMMED)

    def part(self, window: Window, spare_px: float = 0) -> _Part:
        reach = self.radius + spare_px + 2 * window.cell_px
        return window.part(np.r_[self.centre - reach, self.centre + reach])


@dataclass
class _Trail:
    """Each row of `places` is where the spot once was: in the image, on the ground as it now lies,
    and in the image but turned as the view has since turned. `lit` is the view when it began."""

    spot: _Spot
    lit: Layer
    stamps_ns: Floats = field(default_factory=lambda: np.zeros(0, np.int64))
    places: Floats = field(default_factory=lambda: np.zeros((0, 3, 2)))

    def add(self, stamp_ns: int, spot: _Spot) -> None:
        recent = stamp_ns - self.stamps_ns < _WATCHED_NS
        self.spot, self.stamps_ns = spot, np.append(self.stamps_ns[recent], stamp_ns)
        self.places = np.vstack([self.places[recent], np.tile(spot.centre, (1, 3, 1))])

    @property
    def travel_px(self) -> tuple[Floats, Floats]:
        """How far it has drifted in the image, and slid over the ground, since each place."""
        fixed, slide, turned = np.linalg.norm(self.places - self.spot.centre, axis=2).T
        return min(fixed, turned, key=max), slide


@dataclass(frozen=True)
class Shade:
    """`cells` have the light put back. `passed` is where the shadow went before it was recognised,
    and is given once."""

    cells: Floats
    mask: Bools
    passed: Bools


class OwnShadow:
    def __init__(self) -> None:
        self._trails: list[_Trail] = []
        self._own: _Trail | None = None
        self._step_px = 0.0

    def carry(self, now_from_before: Floats, middle: Floats) -> None:
        """`middle` is the image's, about which it turns when the aircraft does."""
        zoom, linear = zoom_of(now_from_before), now_from_before[:2, :2]
        for trail in self._trails:
            trail.places[:, 1] = warp(now_from_before, trail.places[:, 1])
            trail.places[:, 2] = middle + (trail.places[:, 2] - middle) @ linear.T / zoom
            trail.lit = trail.lit.carried(now_from_before)
            trail.spot = replace(trail.spot, radius=trail.spot.radius * zoom)
        self._step_px = float(np.linalg.norm(warp(now_from_before, middle) - middle))

    def update(self, stamp_ns: int, window: Window, paint: Paint, doubtful: Bools) -> Shade:
        """The shadow is sought only among the `doubtful` cells, as no others need explaining."""
        mask, passed = window.none(), window.none()
        if self._own is None and not doubtful.any():
            return Shade(window.cells, mask, passed)
        expected = paint.expected(window.cells)
        lit = cv2.blur(cv2.extractChannel(expected, 0), (3, 3))
        light = cv2.blur(window.luma, (3, 3)) / np.maximum(lit, 1)
        self._trails = [each for each in self._trails if stamp_ns - each.stamps_ns[-1] < _MISSED_NS]
        if self._own is None or not self._trails or _sticks(self._own, window):
            spots = _spots(window, expected, light, (light < _DIMMED) & grown(doubtful, 6))
            self._own = self._recognised(stamp_ns, window, spots)
            if self._own is None:
                return Shade(window.cells, mask, passed)
            self._trails = [self._own]
            for place in self._own.places[:, 1]:
                passed[replace(self._own.spot, centre=place).part(window)] = True
        last, since_s = self._own.spot, (stamp_ns - self._own.stamps_ns[-1]) / NS
        part = last.part(window, self._step_px + 0.5 * last.radius)
        if not (dark := _under(last, window, light, paint.edges, part)).any():
            return Shade(window.cells, mask, passed)
        now = _measured(window, expected, light, part, dark)
        radius = np.clip(now.radius, 0.9 * last.radius, last.radius * (1 + _MOST_GROWTH * since_s))
        self._own.add(stamp_ns, _Spot(now.centre, radius, now.gain if now.is_shade else last.gain))
        cells, mask[part] = window.cells.copy(), grown(dark, 2)
        # The rotors' discs and the penumbra dim the ground too little to be part of the spot.
        cells[part] /= cv2.blur(light[part].clip(_DIMMED, 1), (3, 3))[..., None]
        cells[mask] = _relit(window.cells[mask], expected[mask], self._own.spot.gain)
        return Shade(cells, mask, passed)

    def _recognised(self, stamp_ns: int, window: Window, spots: list[_Spot]) -> _Trail | None:
        waiting, seen = self._trails, []
        for spot in spots:
            trail = next((each for each in waiting if self._continues(each.spot, spot)), None)
            waiting = [each for each in waiting if each is not trail]
            seen.append(trail or _Trail(spot, Layer(window.luma, window.to_image)))
            seen[-1].add(stamp_ns, spot)
        self._trails = seen + waiting
        return next((each for each in seen if _slides(each, window)), None)

    def _continues(self, then: _Spot, now: _Spot) -> bool:
        near = np.linalg.norm(now.centre - then.centre) < 0.5 * then.radius + self._step_px
        return bool(near and 0.6 < now.radius / then.radius < 1.6)


def _spots(window: Window, expected: Floats, light: Floats, dark: Bools) -> list[_Spot]:
    """The darkest few that have a shadow's colour and are symmetric about their centres."""
    outlines = cv2.findContours(dark.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = [
        o for o in outlines if len(o) > 3 and _LEAST_CELLS <= cv2.contourArea(o) < dark.size / 5
    ]
    spots = []
    for outline in sorted(large, key=cv2.contourArea)[-_MOST_SPOTS:]:
        x, y, width, height = cv2.boundingRect(outline)
        part, inside = np.s_[y : y + height, x : x + width], np.zeros((height, width), np.uint8)
        cv2.fillPoly(inside, [outline], (1,), offset=(-x, -y))
        depth = (1 - light[part]).clip(0) * inside
        moments = cv2.moments(depth * depth)
        across, down = 2 * np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        turned = cv2.warpAffine(depth, np.array([[-1, 0, across], [0, -1, down]]), (width, height))
        if np.minimum(depth, turned).sum() > _SYMMETRY * depth.sum():
            spots.append(_measured(window, expected, light, part, inside.view(bool)))
    return [each for each in spots if each.is_shade]


def _measured(window: Window, expected: Floats, light: Floats, part: _Part, dark: Bools) -> _Spot:
    places = np.argwhere(dark)[:, ::-1] + (part[1].start, part[0].start)
    depth = (1 - light[part][dark]).clip(1e-3)
    centre = depth**2 @ places / (depth @ depth)
    core = depth > 0.7 * np.sort(depth)[int(0.9 * len(depth))]
    # The offset steadies the ratio in a channel that is almost black.
    seen, lit = (_TO_BGR @ each[part][dark][core].mean(0) + 8 for each in (window.cells, expected))
    radius = np.linalg.norm(places - centre, axis=1).max() + 0.5
    gain = seen.clip(1) / lit.clip(1)
    return _Spot(warp(window.to_image, centre), radius * window.cell_px, gain)


def _under(spot: _Spot, window: Window, light: Floats, edges: Bools, part: _Part) -> Bools:
    """The dark cells of the part that reach to where the spot last was, if across painted edges."""
    # Half-way to its depth, so that it does not spread into the darker patches of a lawn.
    dark, seeds = light[part] < min(0.55 + spot.gain[1] / 2, _DIMMED), window.none()
    if not dark.any():
        return dark
    seeds[replace(spot, radius=spot.radius / 2).part(window)] = True
    return joined_to(seeds[part], grown(dark, 2) | edges[part]) & dark


def _slides(trail: _Trail, window: Window) -> bool:
    if trail.stamps_ns[-1] - trail.stamps_ns[0] < _LEAST_WATCHED_NS:
        return False
    drift, slide = trail.travel_px
    if slide.max() < max(_LEAST_SLIDE_CELLS * window.cell_px, 0.15 * trail.spot.radius):
        return False
    # It must hold all along, or a walk towards the middle and a rest might add up to no drift.
    steady = (drift < _MOST_DRIFT * slide + _JITTER_CELLS * window.cell_px).all()
    if steady and drift.max() < _MOST_DRIFT * slide.max():
        return True
    return slide.max() > trail.spot.radius and _shows_ground(trail, window)


def _sticks(trail: _Trail, window: Window) -> bool:
    """Whether it has come to move with the ground, and so is no longer taken for the shadow."""
    drift, slide = (float(each.max()) for each in trail.travel_px)
    return drift > 2 * _LEAST_SLIDE_CELLS * window.cell_px and slide < _MOST_DRIFT * drift


def _shows_ground(trail: _Trail, window: Window) -> bool:
    """Whether the fine texture in the spot's core is that of the same ground in the light."""
    part = trail.spot.part(window)
    then, now = trail.lit.seen_in(window, np.nan)[part], window.luma[part]
    gain = trail.spot.gain[1]
    core = cv2.blur(now, (3, 3)) < (gain + 0.25 * (1 - gain)) * cv2.blur(then, (3, 3))
    core = ~grown(~core, 2)
    if core.sum() < _LEAST_TEXTURE_CELLS:
        return False
    a, b = ((each - cv2.blur(each, (3, 3)))[core] for each in (then, now))
    return bool(a @ b > _SEE_THROUGH * np.sqrt((a @ a) * (b @ b)))


def _relit(cells: Floats, lit: Floats, gain: Floats) -> Floats:
    """Each cell is taken to be in part of the shadow, by its luma. What is darker than the whole
    shadow, or of another hue, still stands out afterwards."""
    share = ((1 - cells[:, 0] / lit[:, 0].clip(1)) / (1 - OPPONENT[0] @ gain)).clip(0, 1.2)
    relit = (cells @ _TO_BGR.T / (1 - share[:, None] * (1 - gain)).clip(0.1)) @ OPPONENT.T
    slack = _SMEAR * (1 - OPPONENT[0] @ gain) * lit[:, :1] * (0, 1, 1)
    return relit - (relit - lit).clip(-slack, slack)
