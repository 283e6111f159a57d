"""Searches for navigation errors too large for Gauss-Newton to find: heading and clock."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.bundle_adjustment import LEAST_GOOD
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.terrain.state import Poses

_CLOCK_OFFSETS_S = np.arange(-0.2, 0.71, 0.03)
_LEAST_SHIFT = 0.03
GROSS_HEADING = np.radians(25)


def heading_errors(a: View, b: View, world_from_cameras: Floats, travel_m: Floats) -> Floats | None:
    """The turn about the vertical that each of two views needs, in radians, to a few degrees.

    Tilt is taken as right. Seen from above, the ground slides against the direction of travel.
    """
    _, in_a, in_b = np.intersect1d(a.ids, b.ids, True, True)
    rays = np.stack([a.rays[in_a], b.rays[in_b]]) @ world_from_cameras.transpose(0, 2, 1)
    rays = rays[:, (rotations.unit(rays)[..., 2] < -0.3).all(axis=0)]
    if rays.shape[1] < LEAST_GOOD or np.hypot(*travel_m[:2]) < max(2.0, 2 * abs(travel_m[2])):
        return None
    ground_a, ground_b = np.ascontiguousarray(rays[..., :2] / -rays[..., 2:])
    a_from_b, _ = cv2.estimateAffinePartial2D(ground_b, ground_a, ransacReprojThreshold=0.03)
    if a_from_b is None or np.hypot(*a_from_b[:, 2]) < _LEAST_SHIFT:
        return None
    first = np.arctan2(travel_m[1], travel_m[0]) - np.arctan2(a_from_b[1, 2], a_from_b[0, 2])
    turns = first + np.array([0, np.arctan2(a_from_b[1, 0], a_from_b[0, 0])])
    return np.angle(np.exp(1j * turns))


def better_clock(poses: Poses, navigation: Navigation, current_s: float) -> float | None:
    """A clock offset at which the logged attitude rocks clearly more like the images do."""
    offsets_s = np.append(_CLOCK_OFFSETS_S, current_s)
    stamps_ns = poses.stamp_ns - (offsets_s[:, None] * NS).astype(np.int64)
    nav_poses = navigation.camera_poses(stamps_ns.ravel())
    if nav_poses is None:
        return None
    epochs = nav_poses.epoch.reshape(stamps_ns.shape)
    usable = (nav_poses.known.reshape(stamps_ns.shape) & (epochs == epochs[-1, -1])).all(axis=0)
    if usable.sum() < 4:
        return None
    seen = np.tile(poses.world_from_camera, (len(offsets_s), 1, 1))
    errors = seen @ nav_poses.world_from_camera.transpose(0, 2, 1)
    errors = errors.reshape(*stamps_ns.shape, 3, 3)[:, usable]
    turns = rotations.log((errors @ errors[:, :1].swapaxes(2, 3)).reshape(-1, 3, 3))
    spread = turns.reshape(len(offsets_s), -1, 3).var(axis=1).sum(axis=1)
    best = spread.argmin()
    noise = max(np.median(nav_poses.attitude_sigma) ** 2, spread[best] / 3)
    clearly = (spread[-1] - spread[best]) * usable.sum() > 30 * noise
    return float(offsets_s[best]) if clearly and abs(offsets_s[best] - current_s) > 0.06 else None
