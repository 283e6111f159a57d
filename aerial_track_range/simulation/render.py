"""Ray-traces a world into camera images."""

from functools import lru_cache

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image, Ints
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.simulation.ground import FARTHEST_M
from aerial_track_range.simulation.paint import Paint
from aerial_track_range.simulation.solids import SCENERY
from aerial_track_range.simulation.world import TrueObjects, World

_COARSE_PX = 6
_SKY = (235, 215, 195, 0)
_NOISE_LEVELS = 2.0


class Renderer:
    """Images carry lens blur, sensor noise and a drifting exposure; the shutter is global."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._paint = Paint(world.scenario, world.traffic)
        rng = np.random.default_rng([world.scenario.seed, 6])
        self._sun = unit(np.array([*rng.normal(0, 0.5, 2), 1.0]))
        shape = (world.camera.height + 64, world.camera.width + 64, 3)
        self._noise = rng.standard_normal(shape, np.float32) * _NOISE_LEVELS

    def render(self, time_s: float, camera: Camera | None = None) -> tuple[Image, TrueObjects]:
        camera = camera or self._world.camera
        position, world_from_camera = self._world.path.camera_pose(time_s)
        fine, coarse = _ray_grids(camera)
        directions = np.asarray(cv2.transform(fine, world_from_camera), np.float32)
        depth = self._ground_depth(position, directions, coarse @ world_from_camera.T)
        x, y, z = cv2.split(directions)
        east, north = float(position[0]) + x * depth, float(position[1]) + y * depth
        surface = self._paint.cover(east, north)
        surface[depth >= FARTHEST_M] = _SKY
        stretch = np.abs(z).clip(0.02, 1) ** -0.6
        owner, filled = self._draw_solids(time_s, camera, directions, depth, surface, (east, north))

        grain = self._paint.grain(east, north, depth * stretch / float(camera.fx))
        light = (1 + grain * surface[..., 3]) * float(1 + 0.06 * np.sin(0.9 * time_s))
        image = cv2.multiply(cv2.cvtColor(surface, cv2.COLOR_BGRA2BGR), cv2.merge([light] * 3))
        row, column = np.random.default_rng(round(abs(time_s) * 1e6)).integers(64, size=2)
        noise = self._noise[row : row + camera.height, column : column + camera.width]
        image = cv2.convertScaleAbs(cv2.GaussianBlur(image, (3, 3), 0.6) + noise)
        showing = np.bincount(owner[owner > SCENERY], minlength=len(filled))
        objects = self._world.objects(time_s, camera, showing / filled.clip(1))
        return np.asarray(image, np.uint8), objects

    def _ground_depth(self, position: Floats, directions: Floats, coarse: Floats) -> Floats:
        """Trace a coarse grid and interpolate, then trace every pixel near a skyline."""
        height, width = directions.shape[:2]

        def enlarged(grid: Floats, method: int) -> Floats:
            large = cv2.resize(grid, None, fx=_COARSE_PX, fy=_COARSE_PX, interpolation=method)
            return large[_COARSE_PX:, _COARSE_PX:][:height, :width]

        meet = self._world.ground.meet
        depth = meet(position, coarse.reshape(-1, 3)).clip(max=2 * FARTHEST_M)
        nearness = (1 / depth).reshape(coarse.shape[:2]).astype(np.float32)
        broken = (np.abs(cv2.Laplacian(nearness, -1)) > 0.04 * nearness).astype(np.uint8)
        broken[[0, -1]] = broken[:, [0, -1]] = 0
        skyline = enlarged(broken, cv2.INTER_NEAREST) > 0
        depth = 1 / enlarged(nearness, cv2.INTER_LINEAR)
        depth[skyline] = meet(position, directions[skyline]).clip(max=2 * FARTHEST_M)
        return depth

    def _draw_solids(
        self,
        time_s: float,
        camera: Camera,
        directions: Floats,
        depth: Floats,
        surface: Floats,
        texture_at: tuple[Floats, Floats],
    ) -> tuple[Ints, Ints]:
        """Paints over the buffers. Gives each pixel's owner, and the pixels that each object
        would fill if nothing hid it."""
        position, _ = self._world.path.camera_pose(time_s)
        solids, around = self._world.solids_in_view(time_s, camera)
        owner = np.full(depth.shape, SCENERY, np.int16)
        covered = owner.copy()
        filled = np.zeros(self._world.scenario.objects, int)
        for index, (x1, y1, x2, y2) in enumerate(around.astype(int)):
            patch = np.s_[y1:y2, x1:x2]
            reach, spot = solids.meet(index, position, directions[patch])
            if (whose := solids.owner[index]) != SCENERY:
                fresh = np.isfinite(reach) & (covered[patch] != whose)
                filled[whose] += np.count_nonzero(fresh)
                covered[patch][fresh] = whose
            front = reach < depth[patch]
            if not front.any():
                continue
            reach, spot = reach[front], spot[front]
            facing = spot if solids.rounded[index] else np.trunc(spot * 1.002)
            light = 0.68 + 0.36 * (facing @ (self._sun @ solids.world_from_solid[index])).clip(
                -0.3, 1
            )
            colour = np.where(
                facing[:, 2:] > 0.5, solids.top_colour[index], solids.side_colour[index]
            )
            texture = np.full(len(reach), solids.texture[index])
            surface[patch][front] = np.column_stack([colour * light[:, None], texture])
            depth[patch][front], owner[patch][front] = reach, whose
            along, across, up = (spot * solids.half_size[index] + solids.centre[index]).T
            texture_at[0][patch][front] = along + 0.7 * up
            texture_at[1][patch][front] = across + 0.7 * up
        return owner, filled


@lru_cache(maxsize=2)
def _ray_grids(camera: Camera) -> tuple[Floats, Floats]:
    """Rays through every pixel, and through a coarse grid with a border of one cell."""

    def grid(step: int, border: int) -> Floats:
        axes = (
            (np.arange(-border, -(-length // step) + border) + 0.5) * step
            for length in (camera.width, camera.height)
        )
        return camera.rays(np.dstack(np.meshgrid(*axes))).astype(np.float32)

    return grid(1, 0), grid(_COARSE_PX, 1)
