"""The cue from an elevation model, and the check that its heights share the GNSS datum.

The geoid and the ellipsoid differ by up to 100 m, and a model rarely says which it uses. So its
ranges are flagged until the offset is given, or is shown by landmarks or a rangefinder.
"""

from typing import Protocol

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import Flag
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.ranging.cue import Cue
from aerial_track_range.terrain.state import TerrainState, Viewpoint

REACH_M = 1500.0
_MODEL_SIGMA_M = 1.0
_UNKNOWN_DATUM_M = 30.0
_DEPTHS_M = np.geomspace(1, REACH_M, 400)


class Elevation(Protocol):
    def up_m(self, anchor: Anchor, positions_m: Floats) -> Floats:
        """The model's height under each position within `REACH_M`; NaN where it has none."""


class ElevationCue:
    """Marches each ray to where it first goes under the model."""

    def __init__(self, model: Elevation, offset_m: float | None) -> None:
        self._model, self._given = model, offset_m is not None
        self._offset_m = offset_m or 0.0
        self._offset_sigma_m: float | None = None

    def __call__(
        self, state: TerrainState, view: Viewpoint, anchor: Anchor, rays: Floats, lift_m: Floats
    ) -> Cue:
        if not self._given:
            self._learn_offset(state, view, anchor)
        flags, offset_m = Flag.NO_TERRAIN, self._offset_m
        vertical_m = view.position_sigma_m if self._given else self._offset_sigma_m
        if vertical_m is None:
            flags |= Flag.DATUM_UNKNOWN
            # Odometry starts on the ground more often than not, which gives a first guess.
            at_origin_m = float(self._model.up_m(anchor, np.zeros((1, 3)))[0])
            agrees = abs(at_origin_m) < 3 * np.hypot(view.position_sigma_m, _MODEL_SIGMA_M)
            vertical_m = 2 * view.position_sigma_m if agrees else _UNKNOWN_DATUM_M

        directions = rays @ view.world_from_camera.T
        points_m = view.position_m + directions[:, None] * _DEPTHS_M[:, None]
        clear_m = points_m[..., 2] - self._model.up_m(anchor, points_m) - offset_m - lift_m[:, None]
        first, rows = (clear_m <= 0).argmax(axis=1), np.arange(len(rays))
        above_m, below_m = (
            np.where(first > 0, clear_m[rows, first - 1], np.nan),
            clear_m[rows, first],
        )
        descent = (above_m - below_m) / (_DEPTHS_M[first] - _DEPTHS_M[first - 1])
        depth_m = _DEPTHS_M[first - 1] + above_m / descent

        hit_m = np.nan_to_num(view.position_m + directions * depth_m[:, None])
        around_m = self._model.up_m(
            anchor, hit_m[:, None] + 3 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
        )
        slope = np.nan_to_num(np.hypot(*(around_m[:, ::2] - around_m[:, 1::2]).T) / 6, nan=0.5)
        level_m = np.hypot(*directions[:, :2].T) * depth_m
        aim = np.hypot(view.tilt_sigma, state.focal_sigma * np.hypot(rays[:, 0], rays[:, 1]))
        sideways_m = np.sqrt(
            view.position_sigma_m**2 + (level_m * view.yaw_sigma) ** 2 + (depth_m * aim) ** 2
        )
        shared_m = np.sqrt(vertical_m**2 + (slope * sideways_m) ** 2 + (level_m * aim) ** 2)
        # A ray that skims a crest on the way may as well end there.
        earlier = (depth_m - 3 * shared_m / descent)[:, None].clip(
            max=0.9 * depth_m[:, None]
        ) > _DEPTHS_M
        skims = (earlier & (clear_m < 2 * shared_m[:, None])).any(axis=1)
        drop_m = descent * depth_m
        bits = int(flags) | skims * int(Flag.UNEVEN_SURFACE)
        return Cue.of(
            "dem",
            depth_m,
            (shared_m / drop_m).clip(max=0.7),
            _MODEL_SIGMA_M / drop_m + 0.1 * skims,
            0.3 * skims,
            bits,
        )

    def _learn_offset(self, state: TerrainState, view: Viewpoint, anchor: Anchor) -> None:
        """An offset that GNSS error explains is taken as none, which keeps this cue independent."""
        if state.rangefinder_m is not None:
            seen_m, sigma_m = state.rangefinder_m[None], 0.0
        elif len(state.landmarks) >= 50 and state.scale_sigma < 0.06:
            seen_m = state.landmarks.position_m[:: len(state.landmarks) // 200 + 1]
            sigma_m = state.scale_sigma * abs(view.position_m[2] - float(np.median(seen_m[:, 2])))
        else:
            return
        above_m = seen_m[:, 2] - self._model.up_m(anchor, seen_m)
        above_m = above_m[np.isfinite(above_m)]
        if len(above_m) < len(seen_m) / 2:
            return
        lowest_m, offset_m = np.quantile(above_m, (0.1, 0.4))
        sigma_m = float(np.linalg.norm([sigma_m, offset_m - lowest_m, _MODEL_SIGMA_M]))
        if abs(offset_m) < 2.5 * np.hypot(sigma_m, view.position_sigma_m):
            self._offset_m, self._offset_sigma_m = 0.0, max(view.position_sigma_m, abs(offset_m))
        else:
            self._offset_m, self._offset_sigma_m = float(offset_m), 2 * sigma_m
