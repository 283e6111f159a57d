"""The direction from which a drawn thing is seen, and the sun that lights it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.common.arrays import Floats
from aerial_track_range.training.pasting.sprite import Sprite, noise

# Beyond this elevation of the view, no side of the image is "up".
_OVERHEAD_DEG = 72


@dataclass(frozen=True)
class View:
    """An orthographic view, whose axes run right, down and toward the viewer.

    The world is in metres, with z up from the ground. `to_sun` has a z of 1, and `sunlight` is
    the share of the light that a shadow lacks.
    """

    view_from_world: Floats
    elevation_deg: float
    to_sun: Floats
    sunlight: float

    @classmethod
    def random(cls, rng: np.random.Generator, elevations_deg: tuple[float, float]) -> "View":
        """An elevation that is drawn above 90 degrees is straight down, as in a survey."""
        elevation_deg = min(rng.uniform(*elevations_deg), 90)
        sine, cosine = np.sin(np.radians(elevation_deg)), np.cos(np.radians(elevation_deg))
        tilt = np.array([(1, 0, 0), (0, -sine, -cosine), (0, -cosine, sine)])
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
        to_sun = np.r_[rng.normal(0, 0.8, 2).clip(-1.6, 1.6), 1]
        sunlight = rng.uniform(0.35, 0.85) if rng.random() < 0.65 else rng.uniform(0.05, 0.25)
        return cls(tilt @ turn, elevation_deg, to_sun, sunlight)

    def seen(self, points: Floats) -> Floats:
        return points @ self.view_from_world.T

    def cast(self, points: Floats) -> Floats:
        """Where their shadows on level ground are seen."""
        return self.seen(points - points[..., 2:] * self.to_sun)

    def brightness(self, normals: Floats) -> Floats:
        """By Lambert's law, for unit normals in the view's axes."""
        light = self.seen(self.to_sun) / np.linalg.norm(self.to_sun)
        direct = min(self.sunlight, 0.7)  # the ground throws light back onto a shaded side
        return 1 - direct + 1.3 * direct * (normals @ light).clip(0)

    def sprite(
        self,
        colour: Floats,
        depth: Floats,
        shadow: Floats,
        name: str,
        roughness: float,
        rng: np.random.Generator,
    ) -> Sprite:
        """`depth` is finite on the thing, and `shadow` is 1 in its shadow.

        `roughness` is the relative standard deviation of the surface's texture.
        """
        grain = noise(depth.shape, 10, rng) + noise(depth.shape, 30, rng)
        colour = colour * (1 + roughness * grain)[..., None].clip(0.2)
        shadow = cv2.GaussianBlur(self.sunlight * shadow, (0, 0), 1.2 if self.sunlight > 0.3 else 3)
        cover = np.isfinite(depth).astype(np.float32)
        return Sprite.of(colour, cover, shadow, name, self.elevation_deg < _OVERHEAD_DEG)
