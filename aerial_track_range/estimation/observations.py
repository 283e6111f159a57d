"""The features of a window's views, indexed for the adjustment."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.estimation.config import Keyframes
from aerial_track_range.estimation.state import State, lens_of
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import rotate
from aerial_track_range.motion.features import Features

# 72° off the axis. Farther out, a pixel of a fisheye is many times its angle at the centre.
_WIDEST_RAY = 3.0


@dataclass(frozen=True)
class View:
    """One image's features as rays (x, y, 1). `pixel` is the angle of one measured pixel.

    `rangefinder_m` is where navigation puts the end of a rangefinder's beam at about that moment.
    """

    stamp_ns: int
    ids: Ints
    rays: Floats
    pixel: float
    rangefinder_m: Floats | None = None

    @classmethod
    def of(
        cls, stamp_ns: int, features: Features, camera: Camera, rangefinder_m: Floats | None = None
    ) -> "View":
        rays, pixel = camera.rays(features.pixels), features.pixel_size / camera.fx
        usable = np.abs(rays).max(axis=1, initial=0) < _WIDEST_RAY
        return cls(stamp_ns, features.ids[usable], rays[usable], pixel, rangefinder_m)

    def matches(self, other: "View") -> tuple[Floats, Floats] | None:
        """Both views' rays to the features that they share; None if those are too few."""
        _, ours, theirs = np.intersect1d(self.ids, other.ids, True, True)
        enough = len(ours) >= Keyframes.least_features
        return (self.rays[ours], other.rays[theirs]) if enough else None

    def surviving(self, later: "View") -> float:
        """The share of its features that a later view still has."""
        return len(np.intersect1d(self.ids, later.ids, True)) / max(len(self.ids), 1)


class Observations:
    """A feature's host is the last view that holds it, and its inverse depth is in that view.

    `ids`, `views`, `host` and `host_rays` have a row for each feature that two views hold.
    `feature`, `view`, `rays` and `pixel` have one for each observation outside the host. They are
    sorted by the pair of host and view, and each pair's rows lie between two `pair_bounds`.
    """

    def __init__(self, views: list[View]) -> None:
        view = np.repeat(np.arange(len(views)), [len(each.ids) for each in views])[::-1]
        rays = np.concatenate([each.rays for each in views])[::-1]
        every_id = np.concatenate([each.ids for each in views])[::-1]
        ids, last, feature, count = np.unique(every_id, True, True, True)
        shared = count > 1
        self.ids, self.views = ids[shared], count[shared]
        self.host, self.host_rays = view[last[shared]], rays[last[shared]]
        others = np.flatnonzero(last[feature] != np.arange(len(view)))
        feature = (np.cumsum(shared) - 1)[feature[others]]
        pair = self.host[feature] * len(views) + view[others]
        order = np.argsort(pair, kind="stable")
        self.feature = feature[order]
        self.view = view[others[order]]
        self.rays = rays[others[order]]
        self.pair_bounds = np.flatnonzero(np.diff(pair[order], prepend=-1, append=-1))
        self.pixel = np.array([each.pixel for each in views])[self.view, None]

    def total(self, values: Floats) -> Floats:
        """Each feature's sum over its observations."""
        return np.asarray(np.bincount(self.feature, values, len(self.ids)), float)

    def world_rays(self, state: State) -> Floats:
        """Each feature's ray from its host, with the lens corrected, in world axes."""
        rays = lens_of(state.calibration).corrected(self.host_rays)
        return rotate(state.poses.world_from_camera[self.host], rays)
