"""The tree of TF frames, as far as a camera and a rangefinder need it."""

from typing import Any

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.rotations import from_quaternion, is_rotation
from aerial_track_range.navigation.fields import is_place, xyz, xyzw


class Transforms:
    """Keeps the latest transform of each frame."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Floats]] = {}

    def add(self, stamped: Any) -> str:
        """Takes a TransformStamped, and gives its child frame."""
        child, quaternion = stamped.child_frame_id.lstrip("/"), xyzw(stamped.transform.rotation)
        offset_m = xyz(stamped.transform.translation)
        if is_rotation(quaternion) and is_place(offset_m):
            matrix = np.eye(4)
            matrix[:3] = np.c_[from_quaternion(quaternion), offset_m]
            self._parents[child] = stamped.header.frame_id.lstrip("/"), matrix
        return child

    def parent(self, frame: str) -> str | None:
        return self._parents[frame][0] if frame in self._parents else None

    def between(self, target: str, source: str) -> tuple[Floats | None, set[str]]:
        """The 4 by 4 target_from_source, or None, and the frames whose links it is made of."""
        ours, theirs = self._upward(source), self._upward(target)
        if (meeting := next((frame for frame in ours if frame in theirs), None)) is None:
            return None, set()
        return np.linalg.inv(theirs[meeting]) @ ours[meeting], set(ours).symmetric_difference(
            theirs
        )

    def _upward(self, frame: str) -> dict[str, Floats]:
        """The frame and each one above it, with that one's transform from the frame."""
        frame = frame.lstrip("/")
        above = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame][0] not in above:  # a tree can loop
            parent, step = self._parents[frame]
            above[parent], frame = step @ above[frame], parent
        return above
