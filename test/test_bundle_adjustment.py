"""The solver against finite differences, a dense solve, and known truth."""

import numpy as np
import pytest
from synthetic_window import CAMERA, GRADE, numeric_jacobian, synthetic

from aerial_track_range.estimation import reprojection
from aerial_track_range.estimation.bundle_adjustment import (
    Observations,
    _triangulate,
    bundle_adjust,
)
from aerial_track_range.estimation.calibration import Calibration, lens_of
from aerial_track_range.estimation.prior import NavigationPrior
from aerial_track_range.geometry import rotations
from aerial_track_range.terrain.state import Poses


def prior_of(flight):
    return NavigationPrior(flight.nav_poses, 0.0, GRADE, Calibration().prior(GRADE, CAMERA))


def solved(flight, steps=15):
    nav = flight.nav_poses
    start = Poses(nav.stamp_ns, nav.position_m, nav.world_from_camera)
    return bundle_adjust(flight.views, start, np.zeros(9), prior_of(flight), steps)


def test_the_reprojections_jacobians_match_finite_differences():
    rng, viewer = np.random.default_rng(0), rotations.world_from_camera(50, 20)
    rays = np.column_stack([rng.uniform(-0.5, 0.5, (9, 2)), np.ones(9)]) @ viewer.T
    rho, (host_m, viewer_m) = rng.uniform(0.02, 0.05, 9), rng.normal(0, 3, (2, 3))

    def predicted(change):
        pose = reprojection.moved(viewer_m, viewer, change[:6])
        return reprojection.predict(rays + change[7:], rho + change[6], host_m, *pose).xy

    found = reprojection.predict(rays, rho, host_m, viewer_m, viewer)
    analytic = np.dstack([found.jacobian_pose, found.by_inverse_depth, found.by_world])
    assert analytic == pytest.approx(numeric_jacobian(predicted, 10), abs=1e-6)


def test_navigations_hessian_is_the_derivative_of_its_gradient_where_it_fits():
    flight = synthetic(0, errors=0)
    prior, poses = prior_of(flight), flight.poses

    def equations(change):
        twists = change[:-9].reshape(-1, 6)
        moved = reprojection.moved(poses.position_m, poses.world_from_camera, twists)
        return prior.equations(np.zeros(3), *moved, change[-9:])

    hessian = equations(np.zeros(57))[0]
    numeric = numeric_jacobian(lambda change: equations(change)[1], 57, 1e-4)
    assert numeric == pytest.approx(hessian, abs=1e-4 * abs(hessian).max())


def test_a_step_by_the_schur_complement_equals_the_dense_one():
    flight = synthetic(1, keyframes=4, features=60, errors=0.2)
    nav, seen, origin_m = (
        flight.nav_poses,
        Observations(flight.views),
        flight.nav_poses.position_m[-1],
    )
    hosts, start = seen.host[seen.feature], (nav.position_m - origin_m, nav.world_from_camera)

    def geometry(change):
        position_m, attitude = reprojection.moved(*start, change[:24].reshape(-1, 6))
        lens = lens_of(change[24:33])
        rays = rotations.rotate(attitude[seen.host], lens.corrected(seen.host_rays))[seen.feature]
        poses = position_m[hosts], position_m[seen.view], attitude[seen.view]
        return rays, lens.corrected(seen.rays)[:, :2], poses

    rays, measured, poses = geometry(np.zeros(33))
    rho = _triangulate(seen, rays, measured, *poses)

    def residual(change):
        rays, measured, poses = geometry(change)
        predicted = reprojection.predict(rays, (rho + change[33:])[seen.feature], *poses)
        return (predicted.xy / measured - 1) * seen.rays[:, :2] / seen.pixel  # in raw pixels

    size = 33 + len(rho)
    at_start = residual(np.zeros(size))
    root = np.sqrt(reprojection.cauchy_weights((at_start**2).sum(axis=1)))[:, None] / 2
    jacobian = (numeric_jacobian(residual, size) * root[..., None]).reshape(-1, size)
    hessian, gradient = jacobian.T @ jacobian, jacobian.T @ (at_start * root).ravel()
    matrix, pull, _ = prior_of(flight).equations(origin_m, *start, np.zeros(9))
    hessian[:33, :33] += matrix
    gradient[:33] += pull
    dense, solution = -np.linalg.solve(hessian, gradient), solved(flight, steps=1)
    assert solution.calibration == pytest.approx(dense[24:33], abs=1e-4)
    assert solution.depths.inverse_depth == pytest.approx(rho + dense[33:], rel=1e-3)


def normalised_errors(flight):
    """The calibration's NEES for each degree of freedom, and the scale's."""
    solution = solved(flight)
    error, depths = solution.calibration - flight.calibration, solution.depths
    depths = depths[depths.sigma < 0.1]
    offsets_m = flight.points_m[depths.ids] - flight.poses.position_m[depths.host]
    true_m = (offsets_m * flight.poses.world_from_camera[depths.host, :, 2]).sum(axis=1)
    scale = np.log(true_m * depths.inverse_depth).mean()
    nees = error @ np.linalg.solve(solution.covariance, error) / len(error)
    return nees, (scale / solution.scale_sigma) ** 2


@pytest.mark.parametrize(
    "images, least",
    [({"noise_px": 2.0, "exact_hosts": True}, 0.75), ({"noise_px": 0.3}, 0.5)],
    ids=["as modelled", "as good as real features"],
)
def test_the_covariance_is_consistent(images, least):
    """The mean normalised estimation error squared is 1 (Bar-Shalom, Li and Kirubarajan, 5.4)."""
    nees = np.mean([normalised_errors(synthetic(seed, **images)) for seed in range(150)], axis=0)
    assert ((least < nees) & (nees < 1.25)).all(), nees
