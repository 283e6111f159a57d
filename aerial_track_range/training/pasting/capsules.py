"""Renders a thing made of tapered capsules, with its shadow on level ground."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from aerial_track_range.common.arrays import Floats
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite, noise

# Beyond this elevation of the view, no side of the image is "up".
_OVERHEAD_DEG = 72


@dataclass(frozen=True)
class Capsule:
    """In metres, with z up from the ground. The colour is BGR."""

    start: ArrayLike
    end: ArrayLike
    start_radius: float
    end_radius: float
    colour: ArrayLike


def rendered(
    capsules: list[Capsule], name: str, rng: np.random.Generator, roughness: float = 0.1
) -> Sprite:
    """An orthographic view from a random direction above, under a random sun.

    `roughness` is the relative standard deviation of the surface's texture.
    """
    ends = np.array([(each.start, each.end) for each in capsules], float)
    radii = np.array([(each.start_radius, each.end_radius) for each in capsules])
    ends = ends @ Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
    elevation_deg = min(rng.uniform(15, 110), 90)
    sine, cosine = np.sin(np.radians(elevation_deg)), np.cos(np.radians(elevation_deg))
    # Right, down and toward the viewer.
    view_from_world = np.array([(1, 0, 0), (0, -sine, -cosine), (0, -cosine, sine)])
    to_sun = np.r_[rng.normal(0, 0.7, 2).clip(-1.5, 1.5), 1]
    seen = ends @ view_from_world.T
    cast = (ends - ends[..., 2:] * to_sun) @ view_from_world.T
    scale = 0.7 * SIDE_PX / (np.ptp(seen[..., :2], axis=(0, 1)).max() + 2 * radii.max())
    both = np.concatenate([seen, cast])
    low = both.min(axis=(0, 1)) - 1.2 * radii.max()
    shape = tuple(
        (scale * (both.max(axis=(0, 1)) + 1.2 * radii.max() - low))[1::-1].astype(int) + 2
    )

    depth, shadow = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.float32)
    colour = np.zeros((*shape, 3), np.float32)
    light = view_from_world @ to_sun / np.linalg.norm(to_sun)
    sunlight = rng.uniform(0.35, 0.75) if rng.random() < 0.6 else rng.uniform(0.05, 0.25)
    for index, capsule in enumerate(capsules):
        region, normals, front = _surface((seen[index] - low) * scale, radii[index] * scale)
        nearer = front > depth[region]
        depth[region][nearer] = front[nearer]
        lambert = 1 - sunlight + 1.3 * sunlight * (normals[nearer] @ light).clip(0)
        colour[region][nearer] = np.outer(lambert, np.asarray(capsule.colour))
        region, _, front = _surface(
            (cast[index] - low) * scale, radii[index] * scale * (1 + sine) / 2
        )
        shadow[region][np.isfinite(front)] = sunlight
    grain = noise(shape, 10, rng) + noise(shape, 30, rng)
    colour *= (1 + roughness * grain)[..., None].clip(0.2)
    cover = np.isfinite(depth).astype(np.float32)
    shadow = cv2.GaussianBlur(shadow, (0, 0), 1.2 if sunlight > 0.3 else 3)
    return Sprite.of(colour, cover, shadow, name, elevation_deg < _OVERHEAD_DEG)


def _surface(ends: Floats, radii: Floats) -> tuple[tuple[slice, slice], Floats, Floats]:
    """A capsule's region of the image, and there its normals and height toward the viewer."""
    low = (ends[:, :2].min(axis=0) - radii.max()).clip(0).astype(int)
    high = (ends[:, :2].max(axis=0) + radii.max()).astype(int) + 1
    region = slice(low[1], high[1]), slice(low[0], high[0])
    offsets = np.moveaxis(np.mgrid[region][::-1], 0, -1) - ends[0, :2]
    axis = ends[1] - ends[0]
    along = (offsets @ axis[:2] / max(axis[:2] @ axis[:2], 1e-6)).clip(0, 1)
    radius = radii[0] + along * (radii[1] - radii[0])
    across = (offsets - along[..., None] * axis[:2]) / radius[..., None]
    bulge = np.sqrt((1 - (across**2).sum(axis=-1)).clip(0))
    front = np.where(bulge > 0, ends[0, 2] + along * axis[2] + radius * bulge, -np.inf)
    return region, np.dstack([across, bulge]), front
