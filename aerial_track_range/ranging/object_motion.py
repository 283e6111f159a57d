"""Position, velocity and heading of ranged objects, from frame to frame."""

import numpy as np

from aerial_track_range.common.arrays import Floats, wrapped
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.ranging.config import Boxes, Motion
from aerial_track_range.ranging.cue import Cue
from aerial_track_range.ranging.known_size import BoxObservations
from aerial_track_range.ranging.world_filter import Measurements, WorldFilter
from aerial_track_range.terrain.config import Ground
from aerial_track_range.terrain.state import TerrainState, Viewpoint
from aerial_track_range.tracking.tracks import Tracks


class ObjectMotion:
    """Velocity is NaN until it is known, and heading while the object may be standing still."""

    def __init__(self) -> None:
        self._filter, self._resets = WorldFilter(), 0

    def update(
        self,
        stamp_ns: int,
        tracks: Tracks,
        observed: BoxObservations,
        cue: Cue,
        offset_m: Floats,
        state: TerrainState,
        view: Viewpoint,
    ) -> tuple[Floats, Floats, Floats]:
        """`offset_m` runs from the camera to each object, in world axes."""
        if state.resets != self._resets:
            self._filter, self._resets = WorldFilter(), state.resets
        angle = np.hypot(
            observed.pixel / 2**0.5,
            (Boxes.centre + Boxes.cut_off * observed.cut_off) * observed.extent.max(axis=1),
        )
        angle *= 1 + 2 * tracks.coasting
        if not len(state.landmarks):  # the pose is navigation's own, and shakes with it
            angle = np.hypot(angle, view.tilt_sigma / 2)
        along = (
            np.hypot(cue.local, angle / (-unit(offset_m)[:, 2]).clip(Ground.grazing_sine))[:, None]
            * offset_m
        )
        across = (angle * cue.depth_m)[:, None, None] ** 2 * np.eye(3)
        measured = Measurements(
            tracks.ids,
            cue.source,
            view.position_m + offset_m,
            along[:, :, None] * along[:, None] + across,
            np.where(tracks.classes == "person", Motion.on_foot, Motion.acceleration),
        )
        rows = np.isfinite(cue.depth_m)
        motion = self._filter.update(stamp_ns, measured[rows], state.world_from_map)

        position_m, velocity = np.full((2, len(tracks), 3), np.nan)
        speed_sigma = np.full(len(tracks), np.inf)
        # The filter steadies the bearing. Along the ray errors persist from frame to frame, which
        # it would mistake for motion, so the range stays as measured.
        range_m = np.linalg.norm(offset_m[rows], axis=1, keepdims=True)
        position_m[rows] = view.position_m + range_m * unit(motion.position_m - view.position_m)
        velocity[rows], speed_sigma[rows] = motion.velocity_mps, motion.speed_sigma_mps
        velocity[speed_sigma > Motion.worst_speed_sigma_mps] = np.nan
        east, north, _ = velocity.T
        heading_deg = wrapped(np.degrees(np.arctan2(east, north)), 360)
        return (
            position_m,
            velocity,
            np.where(np.hypot(east, north) > speed_sigma, heading_deg, np.nan),
        )
