"""Searches for navigation errors too large for Gauss-Newton to find: heading and clock."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.statistics import GATE_SIGMAS
from aerial_track_range.estimation.config import Integrity, Keyframes, VisualAttitude
from aerial_track_range.estimation.observations import View
from aerial_track_range.estimation.state import corrected_attitude
from aerial_track_range.estimation.window import Window
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.terrain.state import Poses

# The sine of the angle below the horizon, and the tolerance as a share of the height. Flatter rays
# meet the ground too far off, and uneven ground departs from a plane by about this much.
_STEEP_RAY, _FLAT_GROUND = 0.3, 0.03


def heading_errors(a: View, b: View, world_from_cameras: Floats, travel_m: Floats) -> Floats | None:
    """The turn about the vertical that each of two views needs, in radians, to a few degrees.

    Tilt is taken as right. Seen from above, the ground slides against the direction of travel.
    """
    level = np.hypot(*travel_m[:2]) > max(VisualAttitude.least_travel_m, 2 * abs(travel_m[2]))
    if not level or (matches := a.matches(b)) is None:
        return None
    rays = np.stack(matches) @ world_from_cameras.swapaxes(1, 2)
    rays = rays[:, (rotations.unit(rays)[..., 2] < -_STEEP_RAY).all(axis=0)]
    if rays.shape[1] < Keyframes.least_features:
        return None
    ground_a, ground_b = np.ascontiguousarray(rays[..., :2] / -rays[..., 2:])
    a_from_b, _ = cv2.estimateAffinePartial2D(
        ground_b, ground_a, ransacReprojThreshold=_FLAT_GROUND
    )
    if a_from_b is None or np.hypot(*a_from_b[:, 2]) < _FLAT_GROUND:
        return None
    first = np.arctan2(travel_m[1], travel_m[0]) - np.arctan2(a_from_b[1, 2], a_from_b[0, 2])
    turns = first + np.array([0, np.arctan2(a_from_b[1, 0], a_from_b[0, 0])])
    return np.angle(np.exp(1j * turns))


def gross_heading_error(window: Window, calibration: Floats) -> float | None:
    """The turn that the whole window needs, if it is a gross one."""
    ends = window.nav_poses[np.array([0, -1])]
    travel_m = ends.position_m[1] - ends.position_m[0]
    if np.linalg.norm(travel_m) < 2 * GATE_SIGMAS * ends.position_sigma_m.sum():
        return None
    attitudes = corrected_attitude(ends.world_from_camera, calibration)
    turns = heading_errors(window.views[0], window.views[-1], attitudes, travel_m)
    return None if turns is None or np.abs(turns).min() < Integrity.gross_heading else turns[1]


def better_clock(poses: Poses, navigation: Navigation, current_s: float) -> float | None:
    """A clock offset at which the logged attitude rocks clearly more like the images do."""
    offsets_s = np.append(np.arange(*Integrity.clock_search_s), current_s)
    stamps_ns = poses.stamp_ns - (offsets_s[:, None] * NS).astype(np.int64)
    if (nav := navigation.camera_poses(stamps_ns.ravel())) is None:
        return None
    epochs = nav.epoch.reshape(stamps_ns.shape)
    usable = (nav.known.reshape(stamps_ns.shape) & (epochs == epochs[-1, -1])).all(axis=0)
    if usable.sum() < Integrity.keyframes_to_trust - 1:
        return None
    logged = nav.world_from_camera.reshape(*stamps_ns.shape, 3, 3)[:, usable]
    errors = poses.world_from_camera[usable] @ logged.swapaxes(-1, -2)
    turns = rotations.log((errors @ errors[:, :1].swapaxes(-1, -2)).reshape(-1, 3, 3))
    variance = turns.reshape(len(offsets_s), -1, 3).var(axis=1).mean(axis=1)
    best = variance.argmin()
    noise = max(np.median(nav.attitude_sigma) ** 2, variance[best])
    clearly = (variance[-1] - variance[best]) * turns[
        0
    ].size * usable.sum() > Integrity.clock_chi2 * noise
    far = abs(offsets_s[best] - current_s) > 2 * Integrity.clock_search_s[-1]
    return float(offsets_s[best]) if clearly and far else None
