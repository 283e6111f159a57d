"""A bounded memory of landmarks, which outlasts the features that they came from."""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Rows
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import transformed
from aerial_track_range.terrain.config import Ground, Map
from aerial_track_range.terrain.state import Landmarks, Pose, Viewpoint
from aerial_track_range.terrain.surface import Surface


@dataclass(frozen=True)
class MapPoints(Rows):
    ids: Ints
    position_m: Floats
    sigma: Floats


class LandmarkMap:
    """Oldest first, in the frame of the latest solution."""

    def __init__(self) -> None:
        self.world_from_map = np.eye(4)
        self.clear()

    def clear(self) -> None:
        self._stored = MapPoints(np.zeros(0, np.int64), np.zeros((0, 3)), np.zeros(0))

    def update(self, points: MapPoints, outliers: Ints, was: Pose, now: Pose) -> None:
        """Takes a solution's landmarks. `was` and `now` are one keyframe's pose before and in that
        solution, which give the similarity that moves the older landmarks along with it."""
        _, old, new = np.intersect1d(self._stored.ids, points.ids, True, True)
        stored = self._stored
        if len(old):
            reach_m = np.linalg.norm(points.position_m[new] - now[0], axis=1)
            scale = np.median(reach_m / np.linalg.norm(stored.position_m[old] - was[0], axis=1))
            shift = np.eye(4)
            shift[:3, :3] = scale * now[1] @ was[1].T
            shift[:3, 3] = now[0] - shift[:3, :3] @ was[0]
            self.world_from_map = shift @ self.world_from_map
            sigma = np.hypot(stored.sigma, Map.ageing)
            stored = MapPoints(stored.ids, transformed(shift, stored.position_m), sigma)
        stays, enters = ~np.isin(stored.ids, outliers), np.ones(len(points), bool)
        stays[old] = points.sigma[new] > 2 * stored.sigma[old]
        enters[new] = ~stays[old]
        self._stored = stored[stays].joined(points[enters])[-Map.capacity :]

    def disagreement(
        self, points_m: Floats, camera: Camera, position_m: Floats, world_from_camera: Floats
    ) -> float:
        """The log of how much farther the map puts the ground than these points do."""
        known = self.in_view(np.zeros(0, int), camera, position_m, world_from_camera)
        seen = (points_m - position_m) @ world_from_camera
        if min(len(known), len(seen := seen[seen[:, 2] > Map.nearest_m])) < Map.least_compared:
            return 0.0
        known = replace(known, in_sight=np.ones(len(known), bool))
        patches = Surface(known, Viewpoint(position_m, world_from_camera, 0, 0, 0)).at(
            seen / seen[:, 2:]
        )
        order = np.argsort(seen[:, 1] / seen[:, 2])
        ratios = (patches.inverse_depth * seen[:, 2])[order][
            patches.gap[order] < Ground.wide_gap / 2
        ]
        if len(ratios) < Map.least_compared:
            return 0.0
        # Seen obliquely, another lens tilts the ground as well, so each band is judged alone.
        return max((-float(np.log(np.median(band))) for band in np.array_split(ratios, 3)), key=abs)

    def in_view(
        self, followed: Ints, camera: Camera, position_m: Floats, world_from_camera: Floats
    ) -> Landmarks:
        stored = self._stored
        landmarks = Landmarks(stored.position_m, stored.sigma, np.isin(stored.ids, followed))
        near = near_view(landmarks, camera, position_m, world_from_camera)
        return landmarks[near][-Map.capacity // 2 :]


def near_view(
    landmarks: Landmarks, camera: Camera, position_m: Floats, world_from_camera: Floats
) -> Bools:
    x, y, z = ((landmarks.position_m - position_m) @ world_from_camera).T
    reach = z * Map.view_margin * (Map.fisheye_margin if camera.fisheye else 1) / 2
    across, down = reach * camera.width / camera.fx, reach * camera.height / camera.fy
    return (np.abs(x) < across) & (np.abs(y) < down) & (z > Map.nearest_m)
