"""The filter on the objects' positions, against motion drawn from its own model."""

import numpy as np
import pytest

from aerial_track_range.common.clock import NS
from aerial_track_range.geometry import rotations
from aerial_track_range.ranging.world_filter import Measurements, WorldFilter

OBJECTS, STEP_S = 2000, 0.1


def measured(position_m, covariance, source="terrain"):
    count = len(position_m)
    noise = np.tile(covariance, (count, 1, 1))
    return Measurements(np.arange(count), np.full(count, source), position_m, noise, np.ones(count))


def test_the_velocitys_covariance_is_consistent():
    """The mean normalised estimation error squared is 1 (Bar-Shalom, Li and Kirubarajan, 5.4)."""
    rng, world_filter = np.random.default_rng(0), WorldFilter()
    position_m, velocity = np.zeros((OBJECTS, 3)), rng.normal(0, (12, 12, 6), (OBJECTS, 3))
    along = np.array([0.8, 0.3, -0.5])
    covariance = 0.01 * np.eye(3) + np.outer(along, along)
    for step in range(40):
        noise = rng.multivariate_normal(np.zeros(3), covariance, OBJECTS)
        stamp_ns = round(step * STEP_S * NS)
        found = world_filter.update(stamp_ns, measured(position_m + noise, covariance), np.eye(4))
        error = (found.velocity_mps - velocity)[:, :2]
        nees = np.mean((error**2).sum(axis=1) / found.speed_sigma_mps**2)
        assert nees == pytest.approx(1, abs=0.1), step
        for _ in range(10):  # white acceleration, weaker in height
            velocity += rng.normal(0, np.sqrt(np.array([1, 1, 0.3]) * STEP_S / 10), (OBJECTS, 3))
            position_m += velocity * STEP_S / 10


def test_refining_the_map_does_not_move_a_parked_car():
    world_filter, world_from_map = WorldFilter(), np.eye(4)
    for step in range(30):
        world_from_map[:3, :3] = 1.002**step * rotations.exp(0.002 * step * rotations.UP)
        world_from_map[:3, 3] = 0.1 * step
        position_m = (world_from_map @ (40, 30, 0, 1))[None, :3]
        found = world_filter.update(
            step * NS // 10, measured(position_m, np.eye(3)), world_from_map
        )
    assert found.velocity_mps == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("leap_m, source", [(20.0, "terrain"), (0.3, "size")])
def test_a_leap_or_another_cue_is_not_taken_for_speed(leap_m, source):
    world_filter, covariance = WorldFilter(), 0.01 * np.eye(3)
    for step in range(20):
        world_filter.update(step * NS // 10, measured(np.zeros((1, 3)), covariance), np.eye(4))
    after = measured(np.array([[leap_m, 0, 0]]), covariance, source)
    found = world_filter.update(2 * NS, after, np.eye(4))
    assert found.velocity_mps == pytest.approx(0)
    assert found.speed_sigma_mps > 10
