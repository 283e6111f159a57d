"""Measures the depth at a chosen pixel directly, by matching it in other keyframes.

Landmarks are too sparse to say which side of a roof's or a crown's edge a pixel is on. So its
patch is compared along its epipolar lines, and the match is weighed against the landmarks' plane.
Where there is no texture, the plane stands. It is a plane sweep (Collins, 1996) over s, the log of
the inverse depth over the plane's, whose posterior is

    p(s) ~ (t(s / sigma) / sigma + elsewhere / span) exp(evidence * sum of the views' log ratios).
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.images import grey
from aerial_track_range.common.statistics import NORMAL_90, student_t
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.terrain.config import Ground, Sweep
from aerial_track_range.terrain.state import Poses, TerrainState
from aerial_track_range.terrain.surface import Patches

_PATCH = np.dstack(np.meshgrid(*[np.arange(-3, 4, dtype=np.float32) * 1.3] * 2)).reshape(-1, 2)
_FOCUS = np.exp(-(_PATCH**2).sum(axis=1) / 14)
# Bounds the memory of one call.
_AT_ONCE = 256


@dataclass(frozen=True)
class Picture:
    """A grey image, with the camera for its size."""

    image: Image
    camera: Camera

    @classmethod
    def of(cls, image: Image, camera: Camera) -> "Picture":
        small = grey(image, Sweep.side_px)
        return cls(small, camera.resized(*small.shape[1::-1]))

    def pixels(self, points: Floats, lens: Lens) -> Floats:
        """In OpenCV's coordinates; far outside the image for a point that it does not show."""
        return np.nan_to_num(self.camera.pixels(lens.uncorrected(points)) - 0.5, nan=-1e4)

    def patches(self, centres: Floats, offsets: Floats) -> Floats:
        """Weighted, with the mean taken off; `offsets` broadcast against one centre a patch."""
        x, y = (
            centres[..., axis, None].astype(np.float32) + offsets[..., axis].astype(np.float32)
            for axis in (0, 1)
        )
        flat = (x.reshape(-1, len(_PATCH)), y.reshape(-1, len(_PATCH)))
        levels = cv2.remap(
            self.image, *flat, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        ).astype(np.float32)
        share = _FOCUS / _FOCUS.sum()
        return np.asarray((levels - (levels @ share)[:, None]) * np.sqrt(share)).reshape(x.shape)


def sweep(
    state: TerrainState, now: Picture, others: dict[int, Picture], rays: Floats, guess: Patches
) -> Patches:
    """`others` are pictures of the state's keyframes, by stamp."""
    if state.keyframes is None or not len(rays):
        return guess
    if len(rays) > _AT_ONCE:
        first, rest = (
            sweep(state, now, others, rays[s], guess[s])
            for s in np.s_[: len(rays) // 2, len(rays) // 2 :]
        )
        return first.joined(rest)
    low = np.log(guess.span[:, 0].clip(0.5, 1)) - Sweep.behind
    gaps = 1 + (guess.gap / Ground.wide_gap).clip(max=2)
    high = np.log(guess.span[:, 1].clip(1, 2)) + Sweep.ahead * gaps
    steps = np.linspace(low, high, Sweep.depths, axis=1)
    own = now.patches(now.pixels(rays, state.lens), _PATCH)
    fit = np.zeros(steps.shape, np.float32)
    for stamp_ns, *pose in _partners(state, float(np.median(guess.inverse_depth))):
        if stamp_ns in others:
            fit += _match(state, others[stamp_ns], pose, rays, guess, steps, own, 1 / now.camera.fx)

    size = (Sweep.depths * Sweep.finer, len(rays))
    fit = np.asarray(cv2.resize(fit, size, interpolation=cv2.INTER_CUBIC))
    shares = ((np.arange(size[0]) + 0.5) / Sweep.finer - 0.5) / (Sweep.depths - 1)
    steps = low[:, None] + (high - low)[:, None] * shares
    cell = steps[:, 1:2] - steps[:, :1]
    width = np.maximum(guess.sigma[:, None], cell)
    prior = 0.37 * student_t((steps / width) ** 2, freedom=3) / width  # which integrates to 1
    prior += Sweep.elsewhere / (high - low)[:, None]
    chance = prior * np.exp(Sweep.evidence * (fit - fit.max(axis=1, keepdims=True)))
    chance /= chance.sum(axis=1, keepdims=True)
    below = chance.cumsum(axis=1)
    least, middle, most = (
        steps[:, 0] + cell[:, 0] * (below < share).sum(axis=1) for share in (0.05, 0.5, 0.95)
    )
    sigma = np.maximum(np.maximum(most - middle, middle - least), cell[:, 0]) / NORMAL_90
    astray = (chance * (np.abs(steps - middle[:, None]) > Ground.step)).sum(axis=1)
    # A match cannot vouch for a plane that is less sure than the span that was searched.
    sigma = np.maximum(sigma, guess.sigma - Sweep.ahead / 2)
    sigma = np.hypot(sigma, Sweep.plane_share * guess.sigma)
    # Where nothing matches, the pixel is either blank or on something that was not searched for.
    unmatched = np.exp(-(chance * fit).sum(axis=1).clip(0) / Sweep.matched)
    textured = np.clip((own**2).sum(axis=1) / (2 * Sweep.noise_levels) ** 2, 0, 1)
    unseen = (
        (2 * guess.gap - Ground.wide_gap).clip(0, 0.25) + Sweep.textured * textured + guess.edge
    )
    edge = (Sweep.plane_share * guess.edge + Sweep.astray * astray + unmatched * unseen).clip(max=1)
    return replace(
        guess, inverse_depth=guess.inverse_depth * np.exp(middle), sigma=sigma, edge=edge
    )


def _partners(state: TerrainState, inverse_depth: float) -> list[tuple[int, Floats, Floats]]:
    """Keyframes at a few baselines on each side in time."""
    poses, viewpoint = state.keyframes, state.viewpoint
    assert isinstance(poses, Poses) and viewpoint is not None
    parallax = np.linalg.norm(poses.position_m - viewpoint.position_m, axis=1) * inverse_depth
    here = parallax.argmin()
    chosen = set()
    for side in (np.arange(here + 1), np.arange(here + 1, len(poses))):
        side = side[(parallax[side] > Sweep.parallaxes[0] / 2) & (parallax[side] < 0.5)]
        for wanted in Sweep.parallaxes:
            if len(side):
                best = np.abs(np.log(parallax[side] / wanted)).argmin()
                chosen.add(side[best])
                side = np.delete(side, best)
    return [
        (int(poses.stamp_ns[i]), poses.position_m[i], poses.world_from_camera[i])
        for i in sorted(chosen)
    ]


def _match(
    state: TerrainState,
    other: Picture,
    pose: list[Floats],
    rays: Floats,
    guess: Patches,
    steps: Floats,
    own: Floats,
    pixel: float,
) -> Floats:
    """How much better than chance each depth explains the patch, as a log ratio."""
    assert state.viewpoint is not None
    turn = pose[1].T @ state.viewpoint.world_from_camera
    shift = pose[1].T @ (state.viewpoint.position_m - pose[0])
    rho = guess.inverse_depth[:, None] * np.exp(steps)
    centres = other.pixels((rays @ turn.T)[:, None] + rho[..., None] * shift, state.lens)
    beside = rays[:, None] + np.array([[0, 0, 0], [pixel, 0, 0], [0, pixel, 0]])
    on_plane = (beside @ guess.plane[..., None]) * shift
    corners = other.pixels(beside @ turn.T + on_plane, state.lens)
    offsets = _PATCH @ (corners[:, 1:] - corners[:, :1]).clip(-2, 2)
    theirs = other.patches(centres, offsets[:, None])
    energy = np.einsum("qdp,qdp->qd", theirs, theirs) + (own**2).sum(axis=1, keepdims=True)
    difference = energy - 2 * (theirs @ own[..., None])[..., 0]
    floor = 2 * Sweep.noise_levels**2
    unlike = (difference + floor) / ((own**2).sum(axis=1, keepdims=True) * 2 + floor)
    fit = -np.log(unlike.clip(Sweep.best_fit, Sweep.chance_fit) / Sweep.chance_fit)
    shown = ((centres > 2) & (centres < np.array(other.image.shape[::-1]) - 2)).all(axis=2)
    # Depths that this view cannot check must not lose to those it can for that reason alone.
    return np.asarray(
        np.where(shown, fit, np.where(shown, fit, 0).max(axis=1, keepdims=True).clip(max=1)),
        np.float32,
    )
