"""The colours of drawn things, in BGR."""

import colorsys

import numpy as np

from aerial_track_range.common.arrays import Floats

WHITE, BLACK, YELLOW = (235, 235, 235), (25, 25, 25), (40, 200, 235)


def cloth(rng: np.random.Generator, vivid_share: float) -> Floats:
    """Vivid, or else pale, dark or drab."""
    if rng.random() < vivid_share:
        saturation, value = rng.uniform(0.45, 0.95), rng.uniform(0.55, 1)
    else:
        saturation, value = rng.uniform(0, 0.35), rng.choice((0.12, 0.22, 0.45, 0.9))
    return 255 * np.array(colorsys.hsv_to_rgb(rng.random(), saturation, value))


def bodywork(rng: np.random.Generator) -> Floats:
    """A working vehicle's paint: often white, or a warning's red, orange or yellow."""
    choice = rng.random()
    if choice < 0.35:
        return np.array(WHITE) * rng.uniform(0.8, 1.05)
    if choice < 0.65:
        hue, saturation, value = rng.uniform((0, 0.6, 0.65), (0.15, 0.95, 1))
        return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value))[::-1]
    return cloth(rng, 0.6)


def glass(rng: np.random.Generator) -> Floats:
    return rng.uniform(20, 75) * np.array((1.15, 1.05, 1))
