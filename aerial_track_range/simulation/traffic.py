"""The people and vehicles of a scenario: what they look like and where they go."""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.rotations import UP, rotate, unit
from aerial_track_range.simulation.ground import Ground
from aerial_track_range.simulation.path import FlightPath
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.solids import Solids

# Class, share, and length, width and height in metres. Each object varies about these by 5%.
_KINDS = (
    ("person", 0.40, (0.36, 0.56, 1.72)),
    ("car", 0.14, (4.1, 1.76, 1.47)),
    ("car", 0.17, (4.7, 1.82, 1.45)),
    ("car", 0.15, (4.6, 1.88, 1.7)),
    ("car", 0.03, (5.4, 1.95, 1.85)),
    ("van", 0.07, (5.2, 2.0, 2.1)),
    ("truck", 0.04, (7.8, 2.45, 3.1)),
)
# A part is its centre and size as shares of the whole, whether it is rounded, and its top and
# side colours: 0 paint or shirt, 1 glass, 2 black, 3 trousers or cargo, 4 skin.
_WHEELS = [((x, y, 0.2), (0.15, 0.14, 0.4), True, 2, 2) for x in (-0.3, 0.3) for y in (-0.44, 0.44)]
_PARTS = {
    "person": [
        ((0.12, -0.17, 0.27), (0.6, 0.36, 0.54), True, 3, 3),
        ((-0.12, 0.17, 0.27), (0.6, 0.36, 0.54), True, 3, 3),
        ((0, 0, 0.65), (0.9, 1, 0.44), True, 0, 0),
        ((0, 0, 0.925), (0.58, 0.36, 0.15), True, 2, 4),
    ],
    "car": [
        ((0, 0, 0.38), (1, 0.98, 0.46), False, 0, 0),
        ((-0.05, 0, 0.72), (0.62, 0.86, 0.26), False, 1, 1),
        ((-0.08, 0, 0.91), (0.36, 0.8, 0.18), False, 0, 1),
        *_WHEELS,
    ],
    "van": [
        ((0, 0, 0.33), (1, 0.98, 0.42), False, 0, 0),
        ((0.28, 0, 0.68), (0.24, 0.9, 0.3), False, 1, 1),
        ((-0.12, 0, 0.77), (0.76, 0.94, 0.46), False, 0, 0),
        *_WHEELS,
    ],
    "truck": [
        ((0.39, 0, 0.32), (0.22, 0.92, 0.36), False, 0, 0),
        ((0.38, 0, 0.62), (0.2, 0.88, 0.24), False, 0, 1),
        ((-0.12, 0, 0.62), (0.76, 1, 0.76), False, 3, 3),
        *_WHEELS,
    ],
}


class Traffic:
    """Each object crosses the camera's view at some moment; a third of them stand still."""

    def __init__(self, scenario: Scenario, ground: Ground, path: FlightPath) -> None:
        rng = np.random.default_rng([scenario.seed, 4])
        count = scenario.objects
        self._ground = ground
        kinds = rng.choice(len(_KINDS), count, p=[share for _, share, _ in _KINDS])
        self.classes = np.array([name for name, _, _ in _KINDS])[kinds]
        usual = np.array([size for _, _, size in _KINDS])[kinds]
        self.size_m = usual * np.exp(
            rng.normal(0, 0.04, (count, 1)) + rng.normal(0, 0.03, (count, 3))
        )
        self._on_foot = self.classes == "person"
        pace = np.where(self._on_foot, rng.uniform(0.8, 2.0, count), rng.uniform(2, 11, count))
        self._speed = pace * (rng.random(count) > 1 / 3)
        self._yaw = rng.uniform(0, 2 * np.pi, count)
        self._turn_rate = rng.normal(0, 0.06, count)
        self._seen_s = rng.uniform(0, scenario.seconds, count)
        self._seen_at = np.zeros((count, 2))
        camera = scenario.camera
        for index, time_s in enumerate(self._seen_s):
            position, world_from_camera = path.camera_pose(time_s)
            pixels = rng.uniform(0.1, 0.9, (20, 2)) * (camera.width, camera.height)
            directions = camera.rays(pixels) @ world_from_camera.T
            reach = ground.meet(position, directions).clip(max=4 * scenario.height_m)
            places = (position + directions * reach[:, None])[:, :2]
            room = np.linalg.norm(places[:, None] - self._seen_at[: index + 1], axis=2).min(1)
            self._seen_at[index] = places[room.clip(max=8).argmax()]
        self._parts = self._build(rng)

    def at(self, time_s: float) -> tuple[Floats, Floats]:
        """The ground under each object's centre, and its level velocity."""
        elapsed = time_s - self._seen_s
        turned = self._turn_rate * elapsed
        chord = self._speed * elapsed * np.sinc(turned / (2 * np.pi))
        places = self._seen_at + chord[:, None] * _along(self._yaw + turned / 2)[:, :2]
        velocity = self._speed[:, None] * _along(self._yaw + turned)
        return np.column_stack([places, self._ground.height(*places.T)]), velocity

    def solids(self, time_s: float) -> Solids:
        """People stand upright; vehicles lie along the slope."""
        feet, _ = self.at(time_s)
        up = np.where(self._on_foot[:, None], UP, self._ground.normal(*feet[:, :2].T))
        yaw = self._yaw + self._turn_rate * (time_s - self._seen_s) * (self._speed > 0)
        left = unit(np.cross(up, _along(yaw)))
        parts = self._parts
        axes = np.stack([np.cross(left, up), left, up], axis=2)[parts.owner]
        placed = {
            "centre": feet[parts.owner] + rotate(axes, parts.centre),
            "world_from_solid": axes,
        }
        return Solids(**vars(parts) | placed)

    def _build(self, rng: np.random.Generator) -> Solids:
        count = len(self.classes)
        colours = np.empty((count, 5, 3))
        for slot in (0, 3):
            grey, vivid = rng.uniform(35, 250, (count, 1)), rng.uniform(20, 220, (count, 3))
            colours[:, slot] = np.where(rng.random((count, 1)) < 0.5, grey, vivid)
        colours[:, 1], colours[:, 2], colours[:, 4] = (58, 48, 40), (28, 28, 30), (115, 140, 185)
        colours[self._on_foot, 3] *= 0.5
        owner = np.repeat(np.arange(count), [len(_PARTS[name]) for name in self.classes])
        parts = [part for name in self.classes for part in _PARTS[name]]
        centre, size, rounded, top, side = ([part[i] for part in parts] for i in range(5))
        return Solids(
            np.reshape(centre, (-1, 3)) * self.size_m[owner],
            np.tile(np.eye(3), (len(owner), 1, 1)),
            np.reshape(size, (-1, 3)) * self.size_m[owner] / 2,
            np.array(rounded, bool),
            colours[owner, np.array(top, int)],
            colours[owner, np.array(side, int)],
            np.zeros(len(owner)),
            owner,
        )


def _along(yaw: Floats) -> Floats:
    return np.stack([np.cos(yaw), np.sin(yaw), np.zeros_like(yaw)], axis=-1)
