"""Films a world: its images, what a fair detector would find in them, and pixels to ask about."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.simulation.render import Renderer
from aerial_track_range.simulation.world import TrueObjects, World

LEAST_SHOWN = 0.5
_BOX_NOISE, _BOX_NOISE_PX, _MISSED = 0.03, 0.4, 0.03
_ASK_EVERY, _PIXELS_ASKED = 5, 40


@dataclass(frozen=True)
class Shot:
    """`pixels` are drawn evenly over the image, leaving out the sky; `range_m` is their truth."""

    number: int
    time_s: float
    image: Image
    objects: TrueObjects
    detections: Detections
    pixels: Floats
    range_m: Floats


def film(world: World) -> Iterator[Shot]:
    renderer = Renderer(world)
    for index in range(world.scenario.frames):
        yield shoot(world, renderer, index, world.camera)


def shoot(world: World, renderer: Renderer, index: int, camera: Camera) -> Shot:
    rng = np.random.default_rng([world.scenario.seed, 8, index])
    time_s = index / world.scenario.fps
    image, objects = renderer.render(time_s, camera)
    objects = objects[objects.shown >= LEAST_SHOWN]
    found = objects[rng.random(len(objects)) > _MISSED]
    noise = rng.normal(
        0, np.hypot(_BOX_NOISE * np.tile(box_math.sizes(found.boxes), 2), _BOX_NOISE_PX)
    )
    boxes = box_math.clipped(found.boxes + noise, camera.width, camera.height)
    detections = Detections(boxes, rng.uniform(0.6, 0.95, len(found)), found.classes)
    asked = _PIXELS_ASKED * (index % _ASK_EVERY == 0)
    pixels = (rng.random((asked, 2)) * (camera.width, camera.height)).round(2)
    range_m = world.ranges(time_s, pixels, camera) if asked else np.zeros(0)
    ground = np.isfinite(range_m)
    return Shot(
        index + 1,
        time_s,
        image,
        objects,
        detections[box_math.areas(boxes) > 0],
        pixels[ground],
        range_m[ground],
    )
