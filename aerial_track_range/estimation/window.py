"""The keyframes that are adjusted together, and the choice of which to keep."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.config import Keyframes
from aerial_track_range.estimation.observations import View
from aerial_track_range.navigation.buffer import Navigation, NavPoses
from aerial_track_range.terrain.state import Poses


@dataclass
class Window:
    """Each keyframe keeps its own copy of navigation, so that a hover of any length loses none."""

    views: list[View]
    poses: Poses
    nav_poses: NavPoses

    def __len__(self) -> int:
        return len(self.views)

    @property
    def seconds(self) -> Floats:
        return (self.poses.stamp_ns - self.poses.stamp_ns[0]) / NS

    def add(self, view: View, pose: Poses, nav_pose: NavPoses) -> None:
        self.views.append(view)
        self.poses, self.nav_poses = self.poses.joined(pose), self.nav_poses.joined(nav_pose)

    def remove(self, index: int) -> None:
        others = np.delete(np.arange(len(self)), index)
        del self.views[index]
        self.poses, self.nav_poses = self.poses[others], self.nav_poses[others]

    def resample(self, navigation: Navigation, clock_s: float) -> None:
        """Navigation now has samples on both sides of keyframes that were the newest."""
        stamps_ns = self.poses.stamp_ns - round(clock_s * NS)
        self.nav_poses = kept = self.nav_poses.moved_to(stamps_ns)
        if (fresh := navigation.camera_poses(stamps_ns)) is not None:
            unseen = np.isinf(fresh.attitude_sigma)  # then only the positions are news
            for name in ("world_from_camera", "turn_rate", "attitude_sigma"):
                getattr(fresh, name)[unseen] = getattr(kept, name)[unseen]
            better = fresh.known & (fresh.attitude_sigma <= 2 * kept.attitude_sigma)
            kept[better] = fresh[better]

    def least_useful(self, idle_m: float = 0.0) -> int:
        """Thins older keyframes, since a long window gives a better scale; else the oldest.

        While the camera moves less than `idle_m`, each keyframe replaces the one before, so
        that those with parallax stay through a hover. A keyframe goes only where its neighbours
        share half of their features.
        """

        def bridged(index: int) -> bool:
            return self.views[index - 1].surviving(self.views[index + 1]) > 0.5

        before, _, newest = self.poses.position_m[-3:]
        if np.linalg.norm(newest - before) < idle_m and bridged(-2):
            return len(self) - 2
        time_s = self.seconds
        gaps_s = time_s[2:] - time_s[:-2]
        crowding = gaps_s / (time_s[-1] - time_s[1:-1] + 1)
        for index in 1 + np.argsort(crowding[:-3]):
            if gaps_s[index - 1] < Keyframes.longest_gap_s and bridged(index):
                return int(index)
        return 0
