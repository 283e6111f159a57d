"""The two usual ways to range from a drone, for comparison. Both take navigation as it comes.

Level ground is given the true height above the ground under the aircraft. Two-view triangulation
gets our feature tracks and our surface fit, from views up to a second apart.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.observations import View
from aerial_track_range.evaluation.comparison import per_frame
from aerial_track_range.frame import Frame
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.motion.features import Features
from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.navigation.buffer import Navigation, NavPoses
from aerial_track_range.readers.bag import Bag
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.readers.queries import GivenDetections
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.config import Ground
from aerial_track_range.terrain.state import Landmarks, Viewpoint
from aerial_track_range.terrain.surface import Surface

_LEAST_ANGLE = np.radians(0.5)


@dataclass(frozen=True)
class Baselines:
    """Ranges for the rows of a flight's true_points.csv."""

    level_ground: Floats
    two_view: Floats


def frames_of(flight: Path) -> Iterator[Frame]:
    return Bag(flight / "bag", Settings(), {}).frames()


def feature_tracks(flight: Path) -> Iterator[tuple[Frame, Features]]:
    flow, boxes = FeatureFlow(Settings()), GivenDetections(flight / "detections.csv", 0.0)
    for frame in frames_of(flight):
        yield frame, flow.track_features(frame, boxes.at(frame.number - 1).boxes)


def baselines(flight: Path, tracked: Iterable[tuple[Frame, Features]]) -> Baselines:
    truth = read_table(flight / "true_points.csv", ("frame", "u", "v"))
    frames: Ints = truth.frames()
    pixels = truth.numbers("u", "v")
    height_m = per_frame(read_table(flight / "true_camera.csv", ("frame",)), frames, "height_m")[
        :, 0
    ]
    found = Baselines(*np.full((2, len(truth)), np.nan))
    navigation = Navigation("typical")
    recent: deque[tuple[View, NavPoses]] = deque()
    for frame, features in tracked:
        navigation.advance(frame.stamp_ns, frame.sensors)
        camera, pose = frame.sensors.camera, navigation.camera_poses(np.array([frame.stamp_ns]))
        if camera is None or pose is None:
            continue
        recent.append((View.of(frame.stamp_ns, features, camera), pose))
        while frame.stamp_ns - recent[0][0].stamp_ns > 1.01 * NS:
            recent.popleft()
        rows = frames == frame.number
        if rows.any():
            rays = camera.rays(pixels[rows])
            drop = -unit(rays) @ pose.world_from_camera[0, 2]
            found.level_ground[rows] = height_m[rows] / np.where(drop > 0, drop, np.nan)
            landmarks = _triangulate(*recent[0], *recent[-1])
            if len(landmarks) >= Ground.neighbours:
                surface = Surface(
                    landmarks, Viewpoint(pose.position_m[0], pose.world_from_camera[0], 0, 0, 0)
                )
                found.two_view[rows] = np.linalg.norm(rays, axis=1) / surface.at(rays).inverse_depth
    return found


def _triangulate(before: View, then: NavPoses, view: View, now: NavPoses) -> Landmarks:
    _, old, new = np.intersect1d(before.ids, view.ids, True, True)
    a = unit(before.rays[old]) @ then.world_from_camera[0].T
    b = unit(view.rays[new]) @ now.world_from_camera[0].T
    normal = np.cross(a, b)
    sine = np.linalg.norm(normal, axis=1).clip(1e-9)
    reach_m = (np.cross(now.position_m[0] - then.position_m[0], a) * normal).sum(axis=1) / sine**2
    landmarks = Landmarks(
        now.position_m[0] + b * reach_m[:, None], view.pixel / sine, np.ones(len(b), bool)
    )
    return landmarks[(reach_m > 1) & (sine > _LEAST_ANGLE)]
