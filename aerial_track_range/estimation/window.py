"""The keyframes that are adjusted together, and the choice of which to keep."""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.navigation.buffer import Navigation, NavPoses
from aerial_track_range.terrain.state import Poses

SIZE = 14
_LEAST_LINK = 0.5
_LONGEST_GAP_S = 2.0


class Window:
    """Each keyframe keeps its own copy of navigation, so that a hover of any length loses none."""

    def __init__(self, view: View, pose: Poses, nav_poses: NavPoses) -> None:
        self.views, self.poses, self.nav_poses = [view], pose, nav_poses

    def __len__(self) -> int:
        return len(self.views)

    @property
    def seconds(self) -> Floats:
        return (self.poses.stamp_ns - self.poses.stamp_ns[0]) / NS

    def add(self, view: View, pose: Poses, nav_poses: NavPoses) -> None:
        self.views.append(view)
        self.poses, self.nav_poses = self.poses.joined(pose), self.nav_poses.joined(nav_poses)

    def remove(self, index: int) -> None:
        others = np.delete(np.arange(len(self)), index)
        del self.views[index]
        self.poses, self.nav_poses = self.poses[others], self.nav_poses[others]

    def resample(self, navigation: Navigation, clock_s: float) -> None:
        """Navigation now has samples on both sides of keyframes that were the newest."""
        stamps_ns = self.poses.stamp_ns - round(clock_s * NS)
        self.nav_poses = self.nav_poses.moved_to(stamps_ns)
        fresh = navigation.camera_poses(stamps_ns)
        if fresh is not None:
            unseen = np.isinf(fresh.attitude_sigma)  # then only the positions are news
            for name in ("world_from_camera", "turn_rate", "attitude_sigma"):
                getattr(fresh, name)[unseen] = getattr(self.nav_poses, name)[unseen]
            better = fresh.known & (fresh.attitude_sigma <= 2 * self.nav_poses.attitude_sigma)
            self.nav_poses[better] = fresh[better]

    def least_useful(self, idle_m: float = 0.0) -> int:
        """Thins older keyframes, since a long window gives a better scale; else the oldest.

        While the camera moves less than `idle_m`, each keyframe replaces the one before, so
        that those with parallax stay through a hover.
        """
        step_m = np.linalg.norm(self.poses.position_m[-1] - self.poses.position_m[-3])
        if step_m < idle_m and shared(self.views[-3], self.views[-1]) > 0.3:
            return len(self) - 2
        time_s = self.seconds
        gaps_s = time_s[2:] - time_s[:-2]
        crowding = gaps_s / (time_s[-1] - time_s[1:-1] + 1)
        for index in np.argsort(crowding[:-3]):
            if (
                gaps_s[index] < _LONGEST_GAP_S
                and shared(self.views[index], self.views[index + 2]) > _LEAST_LINK
            ):
                return int(index) + 1
        return 0


def shared(earlier: View, later: View) -> float:
    """The share of the earlier view's features that the later one still has."""
    return len(np.intersect1d(earlier.ids, later.ids, True)) / max(len(earlier.ids), 1)
