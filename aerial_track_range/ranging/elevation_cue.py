"""The cue from an elevation model, and the check that its heights share the GNSS datum.

The geoid and the ellipsoid differ by up to 100 m, and a model rarely says which it uses. So its
ranges are flagged until the offset is given, or is shown by landmarks or a rangefinder.
"""

from typing import Protocol

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import Flag
from aerial_track_range.common.statistics import GATE_SIGMAS, quadrature
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.ranging.config import Cues
from aerial_track_range.ranging.cue import Cue
from aerial_track_range.ranging.error_model import PROMISE
from aerial_track_range.terrain.config import Map
from aerial_track_range.terrain.state import TerrainState, Viewpoint

REACH_M, CELL_M = 1500.0, 3.0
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
            agrees = abs(at_origin_m) < GATE_SIGMAS * np.hypot(
                view.position_sigma_m, Cues.model_sigma_m
            )
            vertical_m = 2 * view.position_sigma_m if agrees else Cues.unknown_datum_m

        directions = rays @ view.world_from_camera.T
        points_m = view.position_m + directions[:, None] * _DEPTHS_M[:, None]
        clear_m = points_m[..., 2] - self._model.up_m(anchor, points_m) - offset_m - lift_m[:, None]
        first, rows = (clear_m <= 0).argmax(axis=1), np.arange(len(rays))
        above_m = np.where(first > 0, clear_m[rows, first - 1], np.nan)
        below_m = clear_m[rows, first]
        descent = (above_m - below_m) / (_DEPTHS_M[first] - _DEPTHS_M[first - 1])
        depth_m = _DEPTHS_M[first - 1] + above_m / descent

        hit_m = np.nan_to_num(view.position_m + directions * depth_m[:, None])
        around_m = self._model.up_m(
            anchor,
            hit_m[:, None] + CELL_M * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]),
        )
        slope = np.nan_to_num(
            np.hypot(*(around_m[:, ::2] - around_m[:, 1::2]).T) / CELL_M / 2, nan=0.5
        )
        level_m = np.hypot(*directions[:, :2].T) * depth_m
        aim = np.hypot(view.tilt_sigma, state.focal_sigma * np.hypot(rays[:, 0], rays[:, 1]))
        sideways_m = np.sqrt(
            view.position_sigma_m**2 + (level_m * view.yaw_sigma) ** 2 + (depth_m * aim) ** 2
        )
        shared_m = np.sqrt(vertical_m**2 + (slope * sideways_m) ** 2 + (level_m * aim) ** 2)
        # A ray that skims a crest on the way may as well end there.
        earlier = (depth_m - GATE_SIGMAS * shared_m / descent)[:, None].clip(
            max=(1 - PROMISE) * depth_m[:, None]
        ) > _DEPTHS_M
        skims = (earlier & (clear_m < 2 * shared_m[:, None])).any(axis=1)
        drop_m = descent * depth_m
        bits = int(flags) | skims * int(Flag.UNEVEN_SURFACE)
        return Cue.of(
            "dem",
            depth_m,
            (shared_m / drop_m).clip(max=Cues.vaguest_sigma),
            Cues.model_sigma_m / drop_m + PROMISE * skims,
            skims / 2,
            bits,
        )

    def _learn_offset(self, state: TerrainState, view: Viewpoint, anchor: Anchor) -> None:
        """An offset that GNSS error explains is taken as none, which keeps this cue independent."""
        if state.rangefinder_m is not None:
            seen_m, sigma_m = state.rangefinder_m[None], 0.0
        elif len(state.landmarks) >= Map.least_compared and state.scale_sigma < PROMISE / 2:
            seen_m = state.landmarks.position_m[
                :: len(state.landmarks) // (2 * Map.least_compared) + 1
            ]
            sigma_m = state.scale_sigma * abs(view.position_m[2] - float(np.median(seen_m[:, 2])))
        else:
            return
        above_m = seen_m[:, 2] - self._model.up_m(anchor, seen_m)
        above_m = above_m[np.isfinite(above_m)]
        if len(above_m) < len(seen_m) / 2:
            return
        lowest_m, offset_m = np.quantile(above_m, (0.1, 0.4))
        sigma_m = quadrature(sigma_m, offset_m - lowest_m, Cues.model_sigma_m)
        if abs(offset_m) < GATE_SIGMAS * np.hypot(sigma_m, view.position_sigma_m):
            self._offset_m, self._offset_sigma_m = 0.0, max(view.position_sigma_m, abs(offset_m))
        else:
            self._offset_m, self._offset_sigma_m = float(offset_m), 2 * sigma_m
