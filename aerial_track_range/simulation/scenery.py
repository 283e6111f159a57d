"""Trees, buildings and rocks."""

from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.rotations import UP, exp
from aerial_track_range.simulation.ground import Ground
from aerial_track_range.simulation.path import FlightPath
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.solids import SCENERY, Solids

# Trees and buildings a hectare.
_DENSITY = {"level": (0.5, 0.0), "town": (4.0, 5.0), "forest": (30.0, 0.0)}
_OPEN_COUNTRY = (3.0, 0.3)
_CLEARANCE_M = 6.0


def scatter(scenario: Scenario, ground: Ground, path: FlightPath) -> Solids:
    """Scenery around the flight, with none in the aircraft's way."""
    rng = np.random.default_rng([scenario.seed, 3])
    flown = path.position(np.linspace(0, scenario.seconds, 100))
    reach_m = 100 + 1.5 * scenario.height_m
    low, high = flown[:, :2].min(0) - reach_m, flown[:, :2].max(0) + reach_m
    counts = np.multiply(_DENSITY.get(scenario.terrain, _OPEN_COUNTRY), (high - low).prod() / 1e4)
    tree = np.repeat([True, False], np.ceil(counts).astype(int))
    count = len(tree)

    crown = rng.uniform(1.8, 4.5, (count, 1)) * rng.uniform(
        (0.9, 0.9, 1), (1.1, 1.1, 1.7), (count, 3)
    )
    half_size = np.where(tree[:, None], crown, rng.uniform((4, 4, 3), (12, 8, 9), (count, 3)))
    places = rng.uniform(low, high, (count, 2))
    lift = half_size[:, 2] * np.where(tree, 0.9, 0.6)
    centre = np.column_stack([places, ground.height(*places.T) + lift])
    leaves = rng.uniform((30, 70, 35), (60, 115, 75), (count, 3))
    roofs, walls = (
        rng.uniform(*levels, (count, 1)) * rng.uniform(0.85, 1.15, (count, 3))
        for levels in ((80, 170), (130, 200))
    )
    solids = Solids(
        centre,
        exp(rng.uniform(0, np.pi, (count, 1)) * UP),
        half_size,
        tree,
        np.where(tree[:, None], leaves, roofs),
        np.where(tree[:, None], leaves, walls),
        np.where(tree, 1.7, rng.uniform(0.15, 0.7, count)),
        np.full(count, SCENERY),
    )
    gap = np.linalg.norm(centre[:, None] - flown, axis=2).min(1) - np.linalg.norm(half_size, axis=1)
    return solids[gap > _CLEARANCE_M].joined(_rocks(scenario, ground, flown, rng))


def _rocks(scenario: Scenario, ground: Ground, flown: Floats, rng: np.random.Generator) -> Solids:
    """Each is a stone and its shadow. They teach a detector that not every blob is an object."""
    count = scenario.rocks
    places = rng.choice(flown[:, :2], count) + rng.normal(0, 1.2 * scenario.height_m, (count, 2))
    half_size = np.exp(rng.normal(-0.8, 0.45, (count, 1)) + rng.normal(0, 0.25, (count, 3))) * (
        1,
        1,
        0.7,
    )
    colour = rng.uniform(70, 240, (count, 1)) * rng.uniform(0.88, 1.05, (count, 3))
    stones = Solids(
        np.column_stack([places, ground.height(*places.T) + half_size[:, 2] / 3]),
        exp(rng.normal(0, (0.3, 0.3, 2), (count, 3))),
        half_size,
        rng.random(count) < 0.6,
        colour,
        0.8 * colour,
        rng.uniform(0.3, 1.8, count),
        np.full(count, SCENERY),
    )
    shadows = replace(
        stones,
        centre=stones.centre + half_size * (*rng.normal(0, 0.6, 2), -0.3),
        half_size=half_size * (1.1, 1.1, 0.3),
        top_colour=0.2 * colour,
        side_colour=0.2 * colour,
    )
    return stones.joined(shadows)
