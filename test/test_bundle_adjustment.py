"""The solver against finite differences, a dense solve, and known truth."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from synthetic_window import CAMERA, GRADE, numeric_jacobian, synthetic

from aerial_track_range.estimation.bundle_adjustment import bundle_adjust
from aerial_track_range.estimation.calibration import Calibration
from aerial_track_range.estimation.factors.calibration_prior import CalibrationPriorFactor
from aerial_track_range.estimation.factors.factor import Dense
from aerial_track_range.estimation.factors.navigation_attitude import (
    NavigationAttitudeFactor,
    attitude_covariance,
)
from aerial_track_range.estimation.factors.navigation_position import NavigationPositionFactor
from aerial_track_range.estimation.factors.rangefinder import RangefinderFactor
from aerial_track_range.estimation.factors.reprojection import ReprojectionFactor
from aerial_track_range.estimation.gaussian import Gaussian
from aerial_track_range.estimation.normal_equations import NormalEquations
from aerial_track_range.estimation.observations import Observations
from aerial_track_range.estimation.state import CLOCK, FOCAL, State
from aerial_track_range.estimation.window_adjustment import adjust_window
from aerial_track_range.geometry import rotations
from aerial_track_range.ranging.cue import Cue
from aerial_track_range.terrain.state import Viewpoint

PRIOR = Calibration().prior(GRADE, CAMERA)
FACTORS = ("reprojection", "position", "attitude", "prior", "rangefinder")


def solved(flight, prior=PRIOR, **held):
    covariance = attitude_covariance(flight.nav_poses, GRADE)
    return adjust_window(flight.window, PRIOR.mean, prior, GRADE, covariance, held)


@pytest.fixture(scope="module")
def problem():
    """Every factor, and a state near the optimum whose lens is far from the given one."""
    flight = synthetic(1, keyframes=4, features=400, errors=0.02, level=True)
    nav, observations, solution = flight.nav_poses, Observations(flight.views), solved(flight)
    factors = (
        ReprojectionFactor(observations),
        NavigationPositionFactor(nav, GRADE, -1, 0.15),
        NavigationAttitudeFactor(nav, attitude_covariance(nav, GRADE), -1),
        CalibrationPriorFactor(PRIOR),
        RangefinderFactor.associate(flight.with_rangefinder().window, observations, solution, 0.01),
    )
    calibration = solution.calibration + np.r_[0.03, -0.05, np.zeros(7)]
    state = State(solution.poses, calibration, solution.depths.inverse_depth, nav.position_m[-1])
    return dict(zip(FACTORS, factors, strict=True)), state


def dense(factor, state):
    """J'J and J'r over all blocks and then the depths, with J by finite differences."""

    def residual(step):
        return factor.linearise(state.moved(*np.split(step, [state.size]))).residual

    linearised = factor.linearise(state)
    weights = np.repeat(linearised.weights, 2) if hasattr(linearised, "weights") else 1
    jacobian = numeric_jacobian(residual, state.size + len(state.inverse_depths), 1e-5)
    return jacobian.T * weights @ jacobian, jacobian.T * weights @ linearised.residual


@pytest.fixture(scope="module")
def numeric(problem):
    factors, state = problem
    return {name: dense(factor, state) for name, factor in factors.items()}


@pytest.mark.parametrize("name", FACTORS)
def test_a_factors_jacobians_match_finite_differences(problem, numeric, name):
    """Seen through the Schur complement, with a little of the depths' own information added."""
    (factors, state), (hessian, gradient) = problem, numeric[name]
    equations, size, own = NormalEquations(state), state.size, 1e4
    factors[name].linearise(state).add_to(equations)
    equations.depth_hessian += own
    system = equations.eliminate_depths()
    inverse = np.linalg.inv(hessian[size:, size:] + own * np.eye(len(state.inverse_depths)))
    gain = -inverse @ hessian[size:, :size]
    scale = np.sqrt(np.diag(hessian)[:size]).clip(1e-3)
    # Those of the attitude are to first order in its residual.
    near = {"abs": 2e-3 if name == "attitude" else 2e-5, "rel": 2e-4}
    reduced = hessian[:size, :size] + hessian[:size, size:] @ gain
    assert system.hessian / scale / scale[:, None] == pytest.approx(
        reduced / scale / scale[:, None], **near
    )
    assert system.gradient / scale == pytest.approx(
        (gradient[:size] + gradient[size:] @ gain) / scale, **near
    )
    assert system.depth_gain == pytest.approx(gain, **near)
    assert system.depth_offset == pytest.approx(-inverse @ gradient[size:], rel=1e-3, abs=1e-8)


def test_a_step_by_the_schur_complement_equals_the_dense_one(problem, numeric):
    factors, state = problem
    equations = NormalEquations(state)
    for factor in factors.values():
        factor.linearise(state).add_to(equations)
    system = equations.eliminate_depths()
    step = -np.linalg.solve(system.hessian, system.gradient)
    hessian, gradient = map(sum, zip(*numeric.values(), strict=True))
    wanted, wanted_depths = np.split(-np.linalg.solve(hessian, gradient), [state.size])
    assert step == pytest.approx(wanted, rel=1e-2, abs=2e-5)
    assert system.depth_offset + system.depth_gain @ step == pytest.approx(wanted_depths, abs=1e-6)


def scale_error(flight, solution):
    depths = solution.depths[solution.depths.good]
    offsets_m = flight.points_m[depths.ids] - flight.poses.position_m[depths.host]
    true_m = (offsets_m * flight.poses.world_from_camera[depths.host, :, 2]).sum(axis=1)
    return np.log(true_m * depths.inverse_depth).mean()


@pytest.mark.parametrize(
    "images, held, least",
    [
        ({"noise_px": 2.0, "exact_hosts": True}, {}, 0.75),
        ({"noise_px": 2.0, "exact_hosts": True}, {"focal": GRADE.focal}, 0.75),
        ({"noise_px": 0.3}, {}, 0.5),
    ],
    ids=["as modelled", "with the focal length held", "as good as real features"],
)
def test_the_covariance_is_consistent(images, held, least):
    """The mean normalised estimation error squared is 1 (Bar-Shalom, Li and Kirubarajan, 5.4)."""
    nees = []
    for flight in (synthetic(seed, **images) for seed in range(150)):
        solution = solved(flight, **held)
        error = solution.calibration - flight.calibration
        of_calibration = error @ np.linalg.solve(solution.covariance, error) / len(error)
        nees.append([of_calibration, (scale_error(flight, solution) / solution.scale_sigma) ** 2])
    assert ((least < np.mean(nees, 0)) & (np.mean(nees, 0) < 1.25)).all(), np.mean(nees, 0)


def test_a_held_block_keeps_its_value_and_its_evidence_is_still_told():
    flight = synthetic(3)
    held, free = solved(flight, focal=0.16), solved(flight)
    assert held.calibration[FOCAL] == 0 != free.calibration[FOCAL]
    assert held.covariance[FOCAL, FOCAL] == pytest.approx(0.16**2)
    assert held.scale_sigma > 2 * free.scale_sigma
    assert PRIOR.plus(held.evidence).mean == pytest.approx(free.calibration, abs=5e-4)


def test_keyframes_from_before_a_reset_give_the_same_lengths_in_any_frame():
    flight, turn = synthetic(4), rotations.exp(0.3 * rotations.UP)
    nav = replace(flight.nav_poses, epoch=np.arange(8) // 5)[np.arange(8)]
    flight = replace(flight, nav_poses=nav)
    window, covariance = flight.window, attitude_covariance(nav, GRADE)
    plain, stepped = solved(flight), nav[np.arange(8)]
    stepped.position_m[:5] = nav.position_m[:5] @ turn.T + (7, -3, 2)
    stepped.world_from_camera[:5] = turn @ nav.world_from_camera[:5]
    stepped.velocity_mps[:5], stepped.turn_rate[:5] = (
        v[:5] @ turn.T for v in (nav.velocity_mps, nav.turn_rate)
    )
    found = adjust_window(
        replace(window, nav_poses=stepped), PRIOR.mean, PRIOR, GRADE, covariance, {}
    )
    assert scale_error(flight, found) == pytest.approx(scale_error(flight, plain), abs=0.003)
    assert found.chi2.position < 2


@pytest.mark.parametrize("gain, used", [(1.0, True), (3.28, False), (0.85, False)])
def test_a_rangefinder_gives_the_scale_unless_it_contradicts_navigation(gain, used):
    flight = synthetic(5, features=500, level=True)
    flight.nav_poses.position_m[:, :2] *= 1.03
    alone, aided = solved(flight), solved(flight.with_rangefinder(gain))
    if used:
        assert abs(scale_error(flight, aided)) < abs(scale_error(flight, alone)) / 2
        assert aided.scale_sigma < 0.75 * alone.scale_sigma
    else:
        assert aided.scale_sigma == alone.scale_sigma


def test_one_return_from_a_tree_does_not_move_the_scale():
    flight = synthetic(5, features=500, level=True)
    gains = np.where(np.arange(8) == 4, 0.8, 1)[:, None]
    clean, hit = (solved(flight.with_rangefinder(each)) for each in (1, gains))
    assert scale_error(flight, hit) == pytest.approx(scale_error(flight, clean), abs=0.002)


def test_marginalising_leaves_the_others_as_they_were():
    root = np.random.default_rng(0).normal(size=(4, 4))
    joint = Gaussian(root @ root.T, root[0])
    rest = joint.marginalise(0)
    assert rest.information[0] == pytest.approx(0)
    assert np.linalg.inv(rest.information[1:, 1:]) == pytest.approx(joint.covariance[1:, 1:])
    assert joint.covariance[1:, 1:] @ rest.vector[1:] == pytest.approx(joint.mean[1:])


def test_the_guides_factor_and_cue_work():
    guide = (Path(__file__).parents[1] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    names = {"dataclass": dataclass, "np": np, "Dense": Dense, "CLOCK": CLOCK, "State": State}
    names |= {"Cue": Cue, "Viewpoint": Viewpoint, "Floats": np.ndarray}
    exec("\n".join(re.findall(r"```python\n(.*?)```", guide, re.S)), names)
    flight = synthetic(6)
    nav, reprojection = flight.nav_poses, ReprojectionFactor(Observations(flight.views))
    state = State(flight.window.poses, PRIOR.mean, np.zeros(0), nav.position_m[-1])
    factors = [
        reprojection,
        NavigationPositionFactor(nav, GRADE, -1, 0.15),
        NavigationAttitudeFactor(nav, attitude_covariance(nav, GRADE), -1),
        CalibrationPriorFactor(PRIOR),
        names["KnownDelayFactor"](0.08, 1e-4),
    ]
    state = replace(state, inverse_depths=reprojection.triangulate(state))
    found = bundle_adjust(state, factors, {}, 10).state
    assert found.calibration[CLOCK] == pytest.approx(0.08, abs=1e-3)
    view = Viewpoint(np.array([0, 0, 30.0]), rotations.world_from_camera(30, 0), 1, 0, 0)
    assert names["from_lake"](view, np.array([[0, 0, 1.0]]), 10).depth_m == pytest.approx(40)
