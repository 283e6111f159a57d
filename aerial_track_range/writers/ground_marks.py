"""Draws distance rings on the ground, and a small map."""

from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.motion.features import warp
from aerial_track_range.ranging.ranges import RangedTracks
from aerial_track_range.ranging.result import Result
from aerial_track_range.terrain.heights import GroundHeights
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.writers.canvas import AMBER, GREEN, GREY, RED, Canvas
from aerial_track_range.writers.round_numbers import round_step

_RINGS, _GAP_SHARE, _WORST_SCALE_SIGMA = 8, 0.15, 0.25
_ANGLES = np.linspace(0, 2 * np.pi, 145)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MAP_SHARE, _TRAIL = 0.17, 2000
_VIEW = np.array([(0.0, 1.0), (0.0, 0.0), (1.0, 0.0), (1.0, 1.0)])


class GroundMarks:
    """Rings are level distances from the point under the aircraft, laid on measured ground."""

    def __init__(self) -> None:
        self._step_m = 0.0
        self._rings: list[tuple[str, Floats]] = []
        self._trail: deque[Floats] = deque(maxlen=_TRAIL)
        self._heights_m: Floats | None = None

    def rings(self, canvas: Canvas, result: Result) -> None:
        if result.detector_ran:
            self._rings = list(self._laid(result.terrain))
        elif (motion := result.now_from_before) is not None:
            self._rings = [(words, warp(motion, ring)) for words, ring in self._rings]
        for words, ring in self._rings:
            canvas.ring(ring, words)

    def _laid(self, state: TerrainState) -> Iterator[tuple[str, Floats]]:
        ground = GroundHeights.of(state) if state.scale_sigma < _WORST_SCALE_SIGMA else None
        if ground is None or state.viewpoint is None:
            self._heights_m = None
            return
        wanted_m = ground.usual_range_m / 4
        if not 0.7 * wanted_m < self._step_m < 3 * wanted_m:  # so that the step does not flicker
            self._step_m, self._heights_m = round_step(wanted_m), None
        radii_m = self._step_m * np.arange(1, _RINGS + 1)
        places_m = (state.camera_m[:2] + radii_m[:, None, None] * _CIRCLE).reshape(-1, 2)
        up_m, gap_m = ground.at(places_m)
        up_m = cv2.blur(up_m.reshape(_RINGS, -1), (5, 1)).ravel()
        if self._heights_m is not None:
            up_m = (self._heights_m + up_m) / 2
        self._heights_m = up_m
        pixels = state.pixels(np.column_stack([places_m, up_m]))
        pixels[
            gap_m
            > _GAP_SHARE * np.hypot(np.repeat(radii_m, len(_CIRCLE)), state.camera_m[2] - up_m)
        ] = np.nan
        rough = "~" if state.scale_sigma > 0.05 else ""
        for radius_m, ring in zip(radii_m, pixels.reshape(_RINGS, -1, 2), strict=True):
            yield f"{rough}{radius_m:g} m", ring

    def small_map(self, canvas: Canvas, state: TerrainState, objects: RangedTracks) -> None:
        """North is up, and the aircraft is in the middle."""
        side = round(canvas.image.shape[1] * _MAP_SHARE)
        view = state.viewpoint
        camera = state.camera
        if view is None or camera is None or not 40 < side < canvas.image.shape[0] - 8:
            return
        if not self._trail or np.abs(self._trail[-1] - view.position_m[:2]).max() > 1:
            self._trail.append(view.position_m[:2])
        reach_m = 5 * (self._step_m or 10)
        inset = canvas.image[6 : 6 + side, -6 - side : -6]
        inset >>= 1

        def placed(points_m: Floats) -> Floats:
            shares = ((points_m[..., :2] - view.position_m[:2]) / reach_m).clip(-50, 50)
            return ((shares * (1, -1) + 1) * side / 2).round().astype(np.int32)

        rays = (
            np.nan_to_num(camera.rays(_VIEW * (camera.width, camera.height)))
            @ view.world_from_camera.T
        )
        height_m = view.position_m[2] - np.nan_to_num(state.ground_up_m)
        seen_m = view.position_m + rays * (max(height_m, 1) / (-rays[:, 2:]).clip(0.1))
        cv2.polylines(inset, [placed(seen_m)], True, (150, 150, 150), 1, cv2.LINE_AA)
        cv2.polylines(inset, [placed(np.array(self._trail))], False, GREY, 1, cv2.LINE_AA)
        ranges, size = objects.ranges, max(2, side // 80)
        known = np.isfinite(ranges.position_m[:, 0])
        shades = np.where(objects.tracks.classes == "person", 2, ranges.reliable)[known].tolist()
        for place, shade in zip(placed(ranges.position_m[known]).tolist(), shades, strict=True):
            cv2.circle(inset, place, size, (AMBER, GREEN, RED)[shade], -1)
        cv2.drawMarker(inset, (side // 2, side // 2), GREY, cv2.MARKER_CROSS, 4 * size, 2)
        words = f"N up, {2 * reach_m:g} m across"
        cv2.putText(
            inset, words, (4, side - 5), cv2.FONT_HERSHEY_SIMPLEX, side / 480, GREY, 1, cv2.LINE_AA
        )
