"""The cost that is minimised for a window of keyframes, of a video or of photos.

The images fix the shape, and navigation gives it scale and place. A rangefinder refines the scale.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation.bundle_adjustment import bundle_adjust
from aerial_track_range.estimation.config import Keyframes
from aerial_track_range.estimation.factors.calibration_prior import CalibrationPriorFactor
from aerial_track_range.estimation.factors.factor import Factor
from aerial_track_range.estimation.factors.navigation_attitude import NavigationAttitudeFactor
from aerial_track_range.estimation.factors.navigation_position import NavigationPositionFactor
from aerial_track_range.estimation.factors.rangefinder import RangefinderFactor
from aerial_track_range.estimation.factors.reprojection import ReprojectionFactor, Reprojections
from aerial_track_range.estimation.gaussian import Gaussian
from aerial_track_range.estimation.observations import Observations
from aerial_track_range.estimation.solution import Depths, ReducedChi2, Solution
from aerial_track_range.estimation.state import State
from aerial_track_range.estimation.window import Window
from aerial_track_range.navigation.config import TRAVEL
from aerial_track_range.navigation.grades import Grade
from aerial_track_range.terrain.state import Poses


def adjust_window(
    window: Window,
    calibration: Floats,
    prior: Gaussian,
    grade: Grade,
    attitude_covariance: Floats,
    held: Mapping[str, float],
    anchor: int = -1,
    hold_s: float = 0.0,
    iterations: int = Keyframes.iterations,
) -> Solution | None:
    """Starts from the window's poses and this `calibration`. None where it has too few features.

    The keyframe `anchor` sets the frame. Positions repeat for `hold_s` between their updates.
    """
    observations, nav = Observations(window.views), window.nav_poses
    if len(observations.ids) < Keyframes.least_features:
        return None
    reprojection = ReprojectionFactor(observations)
    position = NavigationPositionFactor(nav, grade, anchor, max(hold_s, TRAVEL.smoothing_s))
    attitude = NavigationAttitudeFactor(nav, attitude_covariance, anchor)
    factors: list[Factor] = [reprojection, position, attitude, CalibrationPriorFactor(prior)]

    def solve(poses: Poses, calibration: Floats) -> Solution | None:
        state = State(poses, calibration, np.zeros(0), poses.position_m[-1])
        state = replace(state, inverse_depths=reprojection.triangulate(state))
        if (optimum := bundle_adjust(state, factors, held, iterations)) is None:
            return None
        reprojections = optimum.linearisations[0]
        assert isinstance(reprojections, Reprojections)
        chi2 = (
            float(np.mean(f.linearise(optimum.state).residual ** 2)) for f in (position, attitude)
        )
        return Solution.of(optimum, Depths.of(optimum, reprojections), prior, ReducedChi2(*chi2))

    solution, aim = solve(window.poses, calibration), math.radians(grade.tilt_bias_deg)
    if solution and (
        rangefinder := RangefinderFactor.associate(window, observations, solution, aim)
    ):
        factors.append(rangefinder)
        return solve(solution.poses, solution.calibration)
    return solution
