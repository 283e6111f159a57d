"""Trees and buildings."""

import numpy as np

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

    crown = rng.uniform(1.8, 4.5, (count, 1)) * rng.uniform((0.9, 0.9, 1), (1.1, 1.1, 1.7), (count, 3))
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
    return solids[gap > _CLEARANCE_M]
