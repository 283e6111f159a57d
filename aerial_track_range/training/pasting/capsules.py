"""Renders a thing made of tapered capsules, with its shadow on level ground."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aerial_track_range.common.arrays import Floats
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite
from aerial_track_range.training.pasting.view import View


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
    """From a random direction above, under a random sun."""
    ends = np.array([(each.start, each.end) for each in capsules], float)
    radii = np.array([(each.start_radius, each.end_radius) for each in capsules])
    view = View.random(rng, (15, 110))
    seen, cast = view.seen(ends), view.cast(ends)
    scale = 0.7 * SIDE_PX / (np.ptp(seen[..., :2], axis=(0, 1)).max() + 2 * radii.max())
    both = np.concatenate([seen, cast])
    low = both.min(axis=(0, 1)) - 1.2 * radii.max()
    shape = tuple(
        (scale * (both.max(axis=(0, 1)) + 1.2 * radii.max() - low))[1::-1].astype(int) + 2
    )

    depth, shadow = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.float32)
    colour = np.zeros((*shape, 3), np.float32)
    flattened = (1 + np.sin(np.radians(view.elevation_deg))) / 2
    for index, capsule in enumerate(capsules):
        region, normals, front = _surface((seen[index] - low) * scale, radii[index] * scale)
        nearer = front > depth[region]
        depth[region][nearer] = front[nearer]
        colour[region][nearer] = np.outer(
            view.brightness(normals[nearer]), np.asarray(capsule.colour)
        )
        region, _, front = _surface((cast[index] - low) * scale, radii[index] * scale * flattened)
        shadow[region][np.isfinite(front)] = 1
    return view.sprite(colour, depth, shadow, name, roughness, rng)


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
