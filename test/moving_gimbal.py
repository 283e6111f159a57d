"""A flight whose camera pans and tilts on a gimbal, and that gimbal's messages."""

from functools import cache
from unittest import mock

import numpy as np
from aircraft_records import gimbal_records, on_a_gimbal
from flights import SMALL, records_of, without
from scipy.special import expit

from aerial_track_range.common.clock import NS
from aerial_track_range.geometry import rotations
from aerial_track_range.simulation import bag
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.path import FlightPath
from aerial_track_range.simulation.scenario import Scenario

# Degrees of pan and of tilt over time. The gimbal's samples fall just after whole seconds.
MOVES = {
    "held": lambda t: (0 * t, 0 * t),
    "slews": lambda t: (20 * expit((t - 3.5) * 12), 15 * expit((t - 5.4) * 14)),
    "nods": lambda t: (0 * t, 8 * np.sin(np.pi * t) ** 2),  # no sample shows it
    "scans": lambda t: (15 * np.sin(1.1 * t), 6 * np.sin(1.7 * t)),
    "creeps": lambda t: (0 * t, 1.0 * t),
}


@cache
def filmed(move, **changes):
    """The simulator's camera is fixed, so it is the simulated body that makes the moves."""
    steady = FlightPath.world_from_body

    def moved(path, times_s):
        pan, tilt = np.radians(MOVES[move](np.asarray(times_s, float)))
        turns = rotations.exp(np.multiply.outer(pan, (0, 0, 1)))
        return steady(path, times_s) @ turns @ rotations.exp(np.multiply.outer(tilt, (0, 1, 0)))

    with mock.patch.object(FlightPath, "world_from_body", moved):
        film = Footage(Scenario(**SMALL | {"gimbal": True} | changes))
        assert film.shots
    film.world.path.world_from_body = lambda times_s: moved(film.world.path, times_s)
    return film


def with_gimbal(film, every=30, clock_s=0.0, delay_s=0.0, flags=32, grade="typical"):
    """The bag's records, with one gimbal message for `every` of the odometry's 30 a second."""
    sensed = film.sensed(grade)
    gimbal = gimbal_records(sensed, on_a_gimbal(sensed), flags)[::every]
    for stamp_ns, _, message in gimbal:
        message.header = bag.header(stamp_ns + round(clock_s * NS), "base_link_frd")
    late = [(stamp_ns + round(delay_s * NS), *rest) for stamp_ns, *rest in gimbal]
    return without(records_of(film, sensed), "tf_static") + late
