"""What the camera's pose and the objects' places on the ground add to tracking."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.geometry.rotations import transformed
from aerial_track_range.motion.features import warp
from aerial_track_range.terrain.state import TerrainState

_GRID = np.mgrid[0.1:0.9:4j, 0.1:0.9:4j].reshape(2, -1).T
_FAR_M = 5000.0


def motion_from_poses(before: TerrainState, now: TerrainState) -> Floats | None:
    """How level ground moved in the image. Where its level is unknown, the turn alone."""
    if not (before.camera and before.viewpoint and now.camera and now.viewpoint):
        return None
    view, pixels = before.viewpoint, _GRID * (before.camera.width, before.camera.height)
    rays = before.lens.corrected(before.camera.rays(pixels)) @ view.world_from_camera.T
    depth_m = (view.position_m[2] - before.ground_up_m) / (-rays[:, 2]).clip(1e-6)
    depth_m = np.where((depth_m > 0) & (depth_m < _FAR_M), depth_m, _FAR_M)
    moved = now.pixels(view.position_m + rays * depth_m[:, None])
    known = np.isfinite(moved).all(axis=1)
    return cv2.findHomography(pixels[known], moved[known])[0] if known.sum() >= 8 else None


class GroundMemory:
    """An unseen object's box is carried by one homography, though its own ground may be nearer
    or farther than that plane. So its last ranged place is projected, to give the difference."""

    def __init__(self) -> None:
        self._resets = -1
        self._ids = np.zeros(0, int)
        self._places_m, self._pixels = np.zeros((0, 3)), np.zeros((0, 2))

    def compensate_camera_motion(self, now_from_before: Floats | None) -> None:
        """Call it for each frame, with the motion that the tracker is given."""
        if now_from_before is None:
            self._resets = -1
        else:
            self._pixels = warp(now_from_before, self._pixels)

    def update(
        self, ids: Ints, positions_m: Floats, state: TerrainState, alive: Ints
    ) -> tuple[Ints, Floats]:
        """Takes the latest frame's reliably ranged objects. Gives the others that are `alive`, and
        how far each one's ground has moved in the image beyond what the homographies said."""
        if state.viewpoint is None or state.camera is None:
            return ids[:0], np.zeros((0, 2))
        kept = np.isin(self._ids, np.setdiff1d(alive, ids)) & (state.resets == self._resets)
        carried, self._resets = self._pixels[kept], state.resets
        places_m = transformed(np.linalg.inv(state.world_from_map), positions_m)
        self._ids = np.r_[self._ids[kept], ids]
        self._places_m = np.vstack([self._places_m[kept], places_m])
        self._pixels = state.pixels(transformed(state.world_from_map, self._places_m))
        return self._ids[: len(carried)], np.nan_to_num(self._pixels[: len(carried)] - carried)
