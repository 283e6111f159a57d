"""The ground's rough height anywhere on the map, for drawing."""

import numpy as np
from scipy.spatial import cKDTree

from aerial_track_range.common.arrays import Floats
from aerial_track_range.terrain.state import TerrainState

# Landmarks behind one height; the fewest that are worth drawing on; and the most, for speed.
_NEAREST, _LEAST, _MOST = 6, 30, 800
# A less sure landmark would visibly warp the picture.
_WORST_SIGMA = 0.15


class GroundHeights:
    """`level_m` is the usual height, and `usual_range_m` the usual distance from the camera."""

    def __init__(self, points_m: Floats, camera_m: Floats) -> None:
        self._up_m, self.level_m = points_m[:, 2], float(np.median(points_m[:, 2]))
        self._tree = cKDTree(points_m[:, :2], balanced_tree=False, compact_nodes=False)
        self.usual_range_m = float(np.median(np.linalg.norm(points_m - camera_m, axis=1)))

    @classmethod
    def of(cls, state: TerrainState) -> "GroundHeights | None":
        points_m = state.landmarks.position_m[state.landmarks.sigma < _WORST_SIGMA]
        if state.viewpoint is None or len(points_m) < _LEAST:
            return None
        return cls(points_m[:: len(points_m) // _MOST + 1], state.viewpoint.position_m)

    def at(self, places_m: Floats) -> tuple[Floats, Floats]:
        """For easts and norths: the height, and the distance to the nearest landmark."""
        apart_m, near = self._tree.query(places_m, _NEAREST)
        return np.sort(self._up_m[near], axis=1)[:, 1:4].mean(axis=1), apart_m[:, 0]
