"""One scenario made concrete, and the truth about it."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints, Names, Rows
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.simulation.ground import Ground
from aerial_track_range.simulation.path import FlightPath
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.scenery import scatter
from aerial_track_range.simulation.solids import Solids
from aerial_track_range.simulation.traffic import Traffic


@dataclass(frozen=True)
class TrueObjects(Rows):
    """`shown` is the share of an object that is in the image and not hidden."""

    ids: Ints
    classes: Names
    boxes: Floats
    shown: Floats
    range_m: Floats
    position_m: Floats
    velocity_mps: Floats
    slope_deg: Floats


class World:
    """Ground, scenery, traffic and the aircraft's path."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.camera = scenario.camera
        self.ground = Ground(scenario)
        self.path = FlightPath(scenario, self.ground)
        self.traffic = Traffic(scenario, self.ground, self.path)
        self._scenery = scatter(scenario, self.ground, self.path)

    def solids_in_view(self, time_s: float, camera: Camera) -> tuple[Solids, Floats]:
        """The solids that may show, and a rectangle of pixels that holds each."""
        position, world_from_camera = self.path.camera_pose(time_s)
        solids = self._scenery.joined(self.traffic.solids(time_s))
        corners = (solids.corners() - position) @ world_from_camera
        ahead = corners[..., 2].max(1) > 1
        corners[..., 2] = corners[..., 2].clip(0.5)
        # Off the image the lens model may not hold, so corners are drawn in to its edge first.
        edge = np.abs(camera.rays(np.array([[-8.0, -8.0]]))[0]) * (1.15, 1.15, 1)
        rays = (corners / corners[..., 2:]).clip(-edge, edge)
        extent = np.stack([rays.min(1), rays.max(1)], axis=1)
        nearest_axis = np.zeros(3).clip(extent[:, 0], extent[:, 1])
        stops = np.concatenate([extent, nearest_axis[:, None]], axis=1)
        grid = np.stack(np.broadcast_arrays(stops[:, :, None, 0], stops[:, None, :, 1], 1.0), -1)
        pixels = camera.pixels(grid.reshape(len(solids), 9, 3))
        around = np.hstack([pixels.min(1) - 2, pixels.max(1) + 2])
        around = box_math.clipped(around, camera.width, camera.height)
        seen = ahead & (box_math.sizes(around).min(1) >= 1)
        return solids[seen], around[seen]

    def ranges(self, time_s: float, pixels: Floats, camera: Camera | None = None) -> Floats:
        """Metres to the first surface behind each pixel; infinity for sky."""
        camera = camera or self.camera
        position, world_from_camera = self.path.camera_pose(time_s)
        directions = unit(camera.rays(pixels)) @ world_from_camera.T
        reach = self.ground.meet(position, directions).astype(float)
        solids, around = self.solids_in_view(time_s, camera)
        inside = box_math.holds(around[:, None], pixels)
        for index in np.flatnonzero(inside.any(axis=1)):
            reach = np.minimum(reach, solids.meet(int(index), position, directions)[0])
        return reach

    def objects(self, time_s: float, camera: Camera, unhidden: Floats) -> TrueObjects:
        """The objects of which anything shows, given the share of each that nothing hides."""
        position, world_from_camera = self.path.camera_pose(time_s)
        parts = self.traffic.solids(time_s)
        outline = camera.pixels((parts.outline() - position) @ world_from_camera)
        starts = np.searchsorted(parts.owner, np.arange(len(unhidden)))
        low = np.fmin.reduceat(np.fmin.reduce(outline, axis=1), starts)
        high = np.fmax.reduceat(np.fmax.reduce(outline, axis=1), starts)
        whole = np.hstack([low, high])
        boxes = box_math.clipped(whole, camera.width, camera.height)
        feet, velocity = self.traffic.at(time_s)
        objects = TrueObjects(
            np.arange(len(feet)) + 1,
            self.traffic.classes,
            boxes,
            unhidden * box_math.areas(boxes) / box_math.areas(whole).clip(1e-9),
            np.linalg.norm(feet - position, axis=1),
            feet,
            velocity,
            np.degrees(np.arccos(self.ground.normal(*feet[:, :2].T)[:, 2].clip(max=1))),
        )
        return objects[objects.shown > 0]
