"""Recognises the aircraft's own shadow, and puts the light back into it.

A dark blob is that shadow only if it dims the ground without changing its hue, is symmetric about
its centre, and slides over the ground. Someone in dark clothes may do all of that, so it must also
show one thing that they cannot: a multirotor's arms, the texture of ground that was seen in the
light, or a penumbra while it keeps its place in the image, opposite the sun.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.landing.marking_model import MarkingModel
from aerial_track_range.landing.window import (
    OPPONENT,
    GroundMap,
    Part,
    Window,
    contours,
    correlation,
    dilate,
    extent,
    reconstruct,
    zoom_of,
)
from aerial_track_range.motion.features import warp

# Shares of the light that remains: at a blob's outline, and at least in its core.
_DIMMED, _DEEPEST = 0.87, 0.2
# The sky that lights a shadow is blue. These bound the log of a channel's gain over green's.
_BLUE, _RED = (-0.2, 0.75), (-0.3, 0.2)
_LEAST_CELLS, _MOST_BLOBS, _SYMMETRY = 8, 6, 0.7
_WATCHED_NS, _LEAST_WATCHED_NS, _MISSED_NS = 3 * NS // 2, NS // 4, NS // 2
# The slide must be well over the error of a blob's centre, and its drift in the image well under.
_LEAST_SLIDE_CELLS, _MOST_DRIFT, _JITTER_CELLS = 2.0, 0.5, 0.5
# The sun is 0.53 degrees wide, so from the aircraft its own shadow's edge is as wide at any height.
# This share of the image allows for a 90 degree lens. A sharp edge measures 2.5 px in video.
_PENUMBRA, _LEAST_PENUMBRA_PX = 0.0046, 3.5
# People have no arms in this sense, and a square fills 0.64 of its circle.
_LEAST_ARMS, _MOST_FILLED = 0.15, 0.5
_SMOOTHING = 0.3  # so that the shape of one frame proves nothing
_SEE_THROUGH, _LEAST_TEXTURE_CELLS = 0.6, 60
# Beyond the zoom of the ground, a second. More would let it spread over something dark.
_MOST_GROWTH = 1.0
# An encoder smears colour across the thin arms, by up to this share of the shadow's depth.
_SMEAR = 0.15
_TO_BGR = np.linalg.inv(OPPONENT)


class _Lighting(NamedTuple):
    """Each cell's `expected` colour, and its share of that `light`. See `MarkingModel`."""

    window: Window
    expected: Floats
    light: Floats
    edges: Bools


@dataclass(frozen=True)
class _Blob:
    """In the image's pixels. `gain` is the share of blue, green and red left in its core.
    An `armed` one has a multirotor's shape, and a `soft` one has a penumbra."""

    centre: Floats
    radius: float
    gain: Floats
    armed: bool = False
    soft: bool = False

    @property
    def is_shade(self) -> bool:
        blue, _, red = np.log(self.gain / self.gain[1])
        hue = _BLUE[0] < blue < _BLUE[1] and _RED[0] < red < _RED[1]
        return bool(hue and _DEEPEST < self.gain[1] < _DIMMED)

    def part(self, window: Window, spare_px: float = 0) -> Part:
        reach = self.radius + spare_px + 2 * window.cell_px
        return window.part(np.r_[self.centre - reach, self.centre + reach])


@dataclass
class _BlobTrack:
    """Each row of `places` is where the blob once was: in the image, on the ground as it now lies,
    and in the image but turned as the view has since turned. `lit` is the view when it began.
    `armed` and `soft` are running means of the blob's."""

    blob: _Blob
    lit: GroundMap
    stamps_ns: Floats = field(default_factory=lambda: np.zeros(0, np.int64))
    places: Floats = field(default_factory=lambda: np.zeros((0, 3, 2)))
    armed: float = 0.0
    soft: float = 0.0

    def add(self, stamp_ns: int, blob: _Blob) -> None:
        recent = stamp_ns - self.stamps_ns < _WATCHED_NS
        self.blob, self.stamps_ns = blob, np.append(self.stamps_ns[recent], stamp_ns)
        self.places = np.vstack([self.places[recent], np.tile(blob.centre, (1, 3, 1))])
        self.armed += _SMOOTHING * (blob.armed - self.armed)
        self.soft += _SMOOTHING * (blob.soft - self.soft)

    @property
    def travel_px(self) -> tuple[Floats, Floats]:
        """How far it has drifted in the image, and slid over the ground, since each place."""
        fixed, slide, turned = np.linalg.norm(self.places - self.blob.centre, axis=2).T
        return min(fixed, turned, key=max), slide


@dataclass(frozen=True)
class ShadowRemoval:
    """`cells` have the light put back. `passed` is where the shadow went before it was recognised,
    and is given once."""

    cells: Floats
    mask: Bools
    passed: Bools


class OwnShadow:
    def __init__(self) -> None:
        self._tracks: list[_BlobTrack] = []
        self._own: _BlobTrack | None = None
        self._step_px = self._penumbra_px = 0.0

    def compensate_camera_motion(self, now_from_before: Floats, middle: Floats) -> None:
        """`middle` is the image's, about which it turns when the aircraft does."""
        zoom, linear = zoom_of(now_from_before), now_from_before[:2, :2]
        for track in self._tracks:
            track.places[:, 1] = warp(now_from_before, track.places[:, 1])
            track.places[:, 2] = middle + (track.places[:, 2] - middle) @ linear.T / zoom
            track.lit = track.lit.warped(now_from_before)
            track.blob = replace(track.blob, radius=track.blob.radius * zoom)
        self._step_px = float(np.linalg.norm(warp(now_from_before, middle) - middle))
        self._penumbra_px = max(_PENUMBRA * 2 * middle.max(), _LEAST_PENUMBRA_PX)

    def update(
        self, stamp_ns: int, window: Window, paint: MarkingModel, doubtful: Bools
    ) -> ShadowRemoval:
        """The shadow is sought only among the `doubtful` cells, as no others need explaining."""
        mask, passed = window.none(), window.none()
        if self._own is None and not doubtful.any():
            return ShadowRemoval(window.cells, mask, passed)
        lighting = _Lighting(window, paint.expected(window.cells), paint.light(window), paint.edges)
        expected, light = lighting.expected, lighting.light
        self._tracks = [each for each in self._tracks if stamp_ns - each.stamps_ns[-1] < _MISSED_NS]
        if self._own is None or not self._tracks or _sticks(self._own, window):
            dark = (light < _DIMMED) & dilate(doubtful, 6)
            blobs = _blobs(lighting, dark, self._penumbra_px)
            self._own = self._recognised(stamp_ns, window, blobs)
            if self._own is None:
                return ShadowRemoval(window.cells, mask, passed)
            self._tracks = [self._own]
            for place in self._own.places[:, 1]:
                passed[replace(self._own.blob, centre=place).part(window)] = True
        last, since_s = self._own.blob, (stamp_ns - self._own.stamps_ns[-1]) / NS
        part = last.part(window, self._step_px + 0.5 * last.radius)
        if not (dark := _under(last, lighting, part)).any():
            return ShadowRemoval(window.cells, mask, passed)
        now = _measured(lighting, part, dark)
        radius = np.clip(now.radius, 0.9 * last.radius, last.radius * (1 + _MOST_GROWTH * since_s))
        self._own.add(stamp_ns, _Blob(now.centre, radius, now.gain if now.is_shade else last.gain))
        cells, mask[part] = window.cells.copy(), dilate(dark, 2)
        # The rotors' discs and the penumbra dim the ground too little to be part of the blob.
        cells[part] /= cv2.blur(light[part].clip(_DIMMED, 1), (3, 3))[..., None]
        cells[mask] = _relit(window.cells[mask], expected[mask], self._own.blob.gain)
        return ShadowRemoval(cells, mask, passed)

    def _recognised(self, stamp_ns: int, window: Window, blobs: list[_Blob]) -> _BlobTrack | None:
        waiting, seen = self._tracks, []
        for blob in blobs:
            track = next((each for each in waiting if self._continues(each.blob, blob)), None)
            waiting = [each for each in waiting if each is not track]
            seen.append(track or _BlobTrack(blob, window.layer()))
            seen[-1].add(stamp_ns, blob)
        self._tracks = seen + waiting
        return next((each for each in seen if _slides(each, window)), None)

    def _continues(self, then: _Blob, now: _Blob) -> bool:
        near = np.linalg.norm(now.centre - then.centre) < 0.5 * then.radius + self._step_px
        return bool(near and 0.6 < now.radius / then.radius < 1.6)


def _blobs(lighting: _Lighting, dark: Bools, penumbra_px: float) -> list[_Blob]:
    """The largest few that have a shadow's colour and are symmetric about their centres."""
    window, _, light, _ = lighting
    large = [o for o in contours(dark) if _LEAST_CELLS <= cv2.contourArea(o) < dark.size / 5]
    blobs = []
    for outline in sorted(large, key=cv2.contourArea)[-_MOST_BLOBS:]:
        if outline.min() == 0 or (outline + 1 == window.size).any():
            continue  # what the window's edge cuts off seems to keep its place in the image
        part = extent(outline, 2)
        filled = np.zeros(dark[part].shape, np.uint8)
        cv2.fillPoly(filled, [outline], (1,), offset=(-part[1].start, -part[0].start))
        inside, depth = filled.view(bool), (1 - light[part]).clip(0) * filled
        moments = cv2.moments(depth * depth)
        across, down = 2 * np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        turned = cv2.warpAffine(
            depth, np.array([[-1, 0, across], [0, -1, down]]), depth.shape[::-1]
        )
        if np.minimum(depth, turned).sum() > _SYMMETRY * depth.sum():
            soft = _edge_cells(window.luma[part], inside) * window.cell_px > penumbra_px
            blob = _measured(lighting, part, inside)
            blobs.append(replace(blob, armed=_has_arms(depth), soft=soft))
    return [each for each in blobs if each.is_shade]


def _measured(lighting: _Lighting, part: Part, dark: Bools) -> _Blob:
    window, expected, light, edges = lighting
    places = np.argwhere(dark)[:, ::-1] + (part[1].start, part[0].start)
    depth = (1 - light[part][dark]).clip(1e-3)
    centre = depth**2 @ places / (depth @ depth)
    core = depth > 0.7 * np.sort(depth)[int(0.9 * len(depth))]
    if (pure := core & ~edges[part][dark]).any():
        core = pure
    # The offset steadies the ratio in a channel that is almost black.
    seen, lit = (_TO_BGR @ each[part][dark][core].mean(0) + 8 for each in (window.cells, expected))
    radius = np.linalg.norm(places - centre, axis=1).max() + 0.5
    return _Blob(warp(window.to_image, centre), radius * window.cell_px, seen.clip(1) / lit.clip(1))


def _has_arms(depth: Floats) -> bool:
    """By the angular harmonics of its second moment: the fourth or sixth must exceed the second,
    which a long body has. A square has them too, but fills more of its circle."""
    weights = depth[depth > 0]
    offsets = np.argwhere(depth > 0) @ (1j, 1)
    offsets -= weights @ offsets / weights.sum()
    inertia = weights * abs(offsets) ** 2
    two, four, six = abs(np.exp(1j * np.outer((2, 4, 6), np.angle(offsets))) @ inertia)
    filled = weights.sum() / (weights.max() * np.pi * abs(offsets).max() ** 2)
    return bool(max(four, six) - two > _LEAST_ARMS * inertia.sum() and filled < _MOST_FILLED)


def _edge_cells(luma: Floats, inside: Bools) -> float:
    """The width of its outline: the step in luma, over the usual steepest slope along it."""
    slopes = np.hypot(np.diff(luma, axis=0)[:, 1:], np.diff(luma, axis=1)[1:])
    steepest = cv2.dilate(slopes, np.ones((5, 5), np.uint8))[(inside & dilate(~inside, 1))[1:, 1:]]
    step = np.median(luma[~inside]) - np.quantile(luma[inside], 0.2)
    return float(step / max(np.median(steepest), 1))


def _under(blob: _Blob, lighting: _Lighting, part: Part) -> Bools:
    """The dark cells of the part that reach to where the blob last was."""
    window, _, light, _ = lighting
    # Half-way to its depth, so that it does not spread into the darker patches of a lawn.
    dark, seeds = light[part] < min(0.55 + blob.gain[1] / 2, _DIMMED), window.none()
    seeds[replace(blob, radius=blob.radius / 2).part(window)] = True
    return reconstruct(seeds[part], dilate(dark, 2)) & dark


def _slides(track: _BlobTrack, window: Window) -> bool:
    if track.stamps_ns[-1] - track.stamps_ns[0] < _LEAST_WATCHED_NS:
        return False
    drift, slide = track.travel_px
    # What stands still has a parallax of far less than the ground's motion in the image.
    if track.armed > 0.5 and slide.max() > max(window.cell_px, _MOST_DRIFT * drift.max()):
        return True
    if slide.max() < max(_LEAST_SLIDE_CELLS * window.cell_px, 0.15 * track.blob.radius):
        return False
    # It must hold all along, or a walk towards the middle and a rest might add up to no drift.
    steady = (drift < _MOST_DRIFT * slide + _JITTER_CELLS * window.cell_px).all()
    if steady and drift.max() < _MOST_DRIFT * slide.max() and track.soft > 0.5:
        return True
    return slide.max() > track.blob.radius and _shows_ground(track, window)


def _sticks(track: _BlobTrack, window: Window) -> bool:
    """Whether it has come to move with the ground, and so is no longer taken for the shadow."""
    drift, slide = (float(each.max()) for each in track.travel_px)
    return drift > 2 * _LEAST_SLIDE_CELLS * window.cell_px and slide < _MOST_DRIFT * drift


def _shows_ground(track: _BlobTrack, window: Window) -> bool:
    """Whether the fine texture in the blob's core is that of the same ground in the light."""
    part = track.blob.part(window)
    then, now = track.lit.resampled(window)[part], window.luma[part]
    gain = track.blob.gain[1]
    core = cv2.blur(now, (3, 3)) < (gain + 0.25 * (1 - gain)) * cv2.blur(then, (3, 3))
    core = ~dilate(~core, 2)
    if core.sum() < _LEAST_TEXTURE_CELLS:
        return False
    a, b = ((each - cv2.blur(each, (3, 3)))[core] for each in (then, now))
    return correlation(a, b) > _SEE_THROUGH


def _relit(cells: Floats, lit: Floats, gain: Floats) -> Floats:
    """Each cell is taken to be in part of the shadow, by its luma. What is darker than the whole
    shadow, or of another hue, still stands out afterwards."""
    share = ((1 - cells[:, 0] / lit[:, 0].clip(1)) / (1 - OPPONENT[0] @ gain)).clip(0, 1.2)
    relit = (cells @ _TO_BGR.T / (1 - share[:, None] * (1 - gain)).clip(0.1)) @ OPPONENT.T
    slack = _SMEAR * (1 - OPPONENT[0] @ gain) * lit[:, :1] * (0, 1, 1)
    return relit - (relit - lit).clip(-slack, slack)
