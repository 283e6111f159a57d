"""The ground that the camera saw, from above: its look, its height, and how closely it was seen."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.images import shrunk
from aerial_track_range.frame import Frame
from aerial_track_range.terrain.heights import GroundHeights
from aerial_track_range.terrain.state import TerrainState

_CELLS, _KNOTS, _SOURCE_PX = 1024, 28, 640
_FARTHEST_HEIGHTS, _GAP_SHARE = 5.0, 0.2
_MOVED_HEIGHTS, _TURNED = 0.25, 0.2
_BORDER = np.array([(x, y) for x in (0, 0.5, 1) for y in np.linspace(0, 1, 9)])


class Mosaic:
    """A square of fixed size whose cells grow as the flight does. Rows run north.

    `detail` is the most pixels per metre at which the detector has had each cell; 0 if never.
    """

    def __init__(self) -> None:
        self.colour: Image = np.zeros((_CELLS, _CELLS, 3), np.uint8)
        self.detail: Floats = np.zeros((_CELLS, _CELLS), np.float32)
        self.up_m: Floats = np.full((_CELLS, _CELLS), np.nan, np.float32)
        self.corner_m, self.cell_m = np.zeros(2), 0.0
        self._last: tuple[Floats, Floats, float] | None = None

    def due(self, state: TerrainState) -> bool:
        if state.viewpoint is None or state.camera is None:
            return False
        if self._last is None:
            return True
        position_m, attitude, height_m = self._last
        moved_m = np.linalg.norm(state.viewpoint.position_m - position_m)
        turned = np.abs(state.viewpoint.world_from_camera - attitude).max()
        return bool(moved_m > _MOVED_HEIGHTS * height_m or turned > _TURNED)

    def add(self, frame: Frame, state: TerrainState, detector_scale: float) -> None:
        """Only ground that has been measured is drawn."""
        view, camera, ground = state.viewpoint, state.camera, GroundHeights.of(state)
        if view is None or camera is None or ground is None:
            return
        height_m = max(ground.usual_range_m / 2, view.position_m[2] - ground.level_m)
        self._last = view.position_m, view.world_from_camera, height_m
        rays = np.nan_to_num(state.lens.corrected(camera.rays(_BORDER * frame.size)))
        rays = rays @ view.world_from_camera.T
        reach = np.minimum(
            1 / (-rays[:, 2]).clip(1e-3), _FARTHEST_HEIGHTS / np.hypot(*rays[:, :2].T).clip(1e-3)
        )
        outline_m = view.position_m[:2] + rays[:, :2] * (reach * height_m)[:, None]
        low_m, high_m = outline_m.min(axis=0) - height_m / 3, outline_m.max(axis=0) + height_m / 3
        self._hold(low_m, high_m)
        low, high = (((m - self.corner_m) / self.cell_m).astype(int) for m in (low_m, high_m))
        size = (high - low).clip(1).tolist()
        steps = np.dstack(np.meshgrid(*[(np.arange(_KNOTS) + 0.5) / _KNOTS] * 2)).reshape(-1, 2)
        places_m = self.corner_m + (low + steps * size) * self.cell_m
        up_m, gap_m = ground.at(places_m)
        ground_m = np.column_stack([places_m, up_m])
        offsets_m = ground_m - view.position_m
        range_m, source = np.linalg.norm(offsets_m, axis=1), shrunk(frame.image, _SOURCE_PX)
        pixels = state.pixels(ground_m) * source.shape[1] / frame.size[0] - 0.5
        knots = np.column_stack([np.nan_to_num(pixels, nan=-1e5), up_m, range_m, gap_m])
        x, y, up, away, gap = (
            cv2.resize(each.reshape(_KNOTS, _KNOTS).astype(np.float32), size) for each in knots.T
        )
        detail = np.float32(camera.fx * detector_scale) / away
        part = slice(low[1], low[1] + size[1]), slice(low[0], low[0] + size[0])
        better = (detail > self.detail[part]) & (gap < _GAP_SHARE * away)
        better &= (x >= 0) & (y >= 0) & (x <= source.shape[1] - 1) & (y <= source.shape[0] - 1)
        cv2.copyTo(
            cv2.remap(source, x, y, cv2.INTER_LINEAR), better.view(np.uint8), self.colour[part]
        )
        np.copyto(self.detail[part], detail, where=better)
        np.copyto(self.up_m[part], up, where=better)

    def _hold(self, low_m: Floats, high_m: Floats) -> None:
        """Doubles the square toward this box until the box fits."""
        if not self.cell_m:
            self.cell_m = 1.6 * float((high_m - low_m).max()) / _CELLS
            self.corner_m = (low_m + high_m - self.cell_m * _CELLS) / 2
        half = _CELLS // 2
        while (low_m < self.corner_m).any() or (
            high_m >= self.corner_m + self.cell_m * (_CELLS - 1)
        ).any():
            side_m = self.cell_m * _CELLS
            wanted = (self.corner_m + side_m / 2 - (low_m + high_m) / 2) / (2 * side_m) + 0.25
            x, y = (wanted.clip(0, 0.5) * _CELLS).astype(int).tolist()
            for layer, blank in ((self.colour, 0), (self.detail, 0), (self.up_m, np.nan)):
                small, layer[:] = layer[::2, ::2].copy(), blank
                layer[y : y + half, x : x + half] = small
            self.cell_m *= 2
            self.corner_m = self.corner_m - np.array([x, y]) * self.cell_m
