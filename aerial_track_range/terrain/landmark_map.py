"""A bounded memory of landmarks, which outlasts the features that they came from."""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Rows
from aerial_track_range.estimation.bundle_adjustment import Solution
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import transformed
from aerial_track_range.terrain.state import Landmarks, Poses, Viewpoint
from aerial_track_range.terrain.surface import Surface

_CAPACITY = 6000
_MOST_IN_VIEW = 3000
_VIEW_MARGIN = 1.25
_WORST_SIGMA = 0.25
# What a stored landmark loses each time the solution moves on without it.
_AGEING_SIGMA = 0.002


@dataclass(frozen=True)
class _Stored(Rows):
    ids: Ints
    position_m: Floats
    sigma: Floats


class LandmarkMap:
    """Oldest first, in the frame of the latest solution."""

    def __init__(self) -> None:
        self.world_from_map = np.eye(4)
        self.clear()

    def __len__(self) -> int:
        return len(self._stored)

    def clear(self) -> None:
        self._stored = _Stored(np.zeros(0, np.int64), np.zeros((0, 3)), np.zeros(0))

    def update(self, solution: Solution, before: Poses) -> None:
        """`before` holds the earlier poses of the solution's keyframes, bar the newest."""
        depths = solution.depths
        # A feature that was lost after two views has had no check along its epipolar line.
        checked = (depths.views > 2) | (depths.host == len(solution.poses) - 1)
        depths = depths[trustworthy(solution) & checked]
        _, old, new = np.intersect1d(self._stored.ids, depths.ids, True, True)
        stored = self._stored
        if len(old):
            was_m, now_m = before.position_m[-1], solution.poses.position_m[-2]
            reach = np.linalg.norm(depths.position_m[new] - now_m, axis=1)
            scale = np.median(reach / np.linalg.norm(stored.position_m[old] - was_m, axis=1))
            shift = np.eye(4)
            shift[:3, :3] = (
                scale * solution.poses.world_from_camera[-2] @ before.world_from_camera[-1].T
            )
            shift[:3, 3] = now_m - shift[:3, :3] @ was_m
            self.world_from_map = shift @ self.world_from_map
            sigma = np.hypot(stored.sigma, _AGEING_SIGMA)
            stored = replace(stored, position_m=transformed(shift, stored.position_m), sigma=sigma)
        stays, enters = np.ones(len(stored), bool), np.ones(len(depths), bool)
        stays[old] = depths.sigma[new] > 2 * stored.sigma[old]
        enters[new] = ~stays[old]
        stays &= ~np.isin(stored.ids, solution.depths.ids[~_fits(solution)])
        entering = _Stored(depths.ids, depths.position_m, depths.sigma)[enters]
        self._stored = stored[stays].joined(entering)[-_CAPACITY:]

    def disagreement(self, solution: Solution, camera: Camera) -> float:
        """The log of how much farther the map puts the ground than a new solution does."""
        pose = solution.poses.position_m[-1], solution.poses.world_from_camera[-1]
        known = self.in_view(np.zeros(0, int), camera, *pose)
        seen = (solution.depths.position_m[trustworthy(solution)] - pose[0]) @ pose[1]
        if len(known) < 50 or len(seen := seen[seen[:, 2] > 0.3]) < 50:
            return 0.0
        known = replace(known, in_sight=np.ones(len(known), bool))
        patches = Surface(known, Viewpoint(*pose, 0, 0, 0)).at(seen / seen[:, 2:])
        order = np.argsort(seen[:, 1] / seen[:, 2])
        ratios = (patches.inverse_depth * seen[:, 2])[order][patches.gap[order] < 0.05]
        if len(ratios) < 60:
            return 0.0
        # Seen obliquely, another lens tilts the ground as well, so each band is judged alone.
        return max((-float(np.log(np.median(band))) for band in np.array_split(ratios, 3)), key=abs)

    def in_view(
        self, followed: Ints, camera: Camera, position_m: Floats, world_from_camera: Floats
    ) -> Landmarks:
        landmarks = Landmarks(
            self._stored.position_m, self._stored.sigma, np.isin(self._stored.ids, followed)
        )
        return landmarks[near_view(landmarks, camera, position_m, world_from_camera)][
            -_MOST_IN_VIEW:
        ]


def trustworthy(solution: Solution) -> Bools:
    return _fits(solution) & (solution.depths.sigma < _WORST_SIGMA)


def _fits(solution: Solution) -> Bools:
    return solution.depths.error_px < max(4 * solution.error_px, 1.0)


def near_view(
    landmarks: Landmarks, camera: Camera, position_m: Floats, world_from_camera: Floats
) -> Bools:
    x, y, z = ((landmarks.position_m - position_m) @ world_from_camera).T
    reach = z * _VIEW_MARGIN * (3 if camera.fisheye else 1) / 2
    inside = (np.abs(x) < reach * camera.width / camera.fx) & (
        np.abs(y) < reach * camera.height / camera.fy
    )
    return inside & (z > 0.3)
