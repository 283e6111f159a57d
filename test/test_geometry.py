"""Seeded properties of cameras, rotations, geodesy and poses over time."""

import cv2
import numpy as np
import pytest

from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.factors import reprojection
from aerial_track_range.estimation.state import twisted
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.navigation.config import Dynamics
from aerial_track_range.navigation.series import Series
from aerial_track_range.terrain.state import Landmarks, Viewpoint
from aerial_track_range.terrain.surface import Surface

SEEDS = range(8)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", ["plumb_bob", "rational", "fisheye"])
def test_a_camera_agrees_with_opencv_and_inverts_itself(seed, model):
    rng = np.random.default_rng(seed)
    sizes = {
        "plumb_bob": [0.15, 0.03, 0.002, 0.002, 0.005],
        "rational": [0.1, 0.03, 0.002, 0.002, 0.005, 0.1, 0.02, 0.005],
        "fisheye": [0.05, 0.01, 0.003, 0.001],
    }
    distortion = rng.uniform(-1, 1, len(sizes[model])) * sizes[model]
    camera = Camera(1280, 720, 900.0, 910.0, 630.0, 365.0, tuple(distortion), model == "fisheye")
    points = np.column_stack([rng.uniform(-0.6, 0.6, (50, 2)), np.ones(50)]) * rng.uniform(
        1, 100, (50, 1)
    )
    project = cv2.fisheye.projectPoints if model == "fisheye" else cv2.projectPoints
    matrix = np.array([[900.0, 0, 630], [0, 910, 365], [0, 0, 1]])
    expected = (
        project(points[None], np.zeros(3), np.zeros(3), matrix, distortion)[0].reshape(-1, 2) + 0.5
    )
    assert camera.pixels(points) == pytest.approx(expected, abs=1e-6)
    assert camera.rays(expected) == pytest.approx(points / points[:, 2:], abs=1e-5)
    assert camera.resized(640, 360).pixels(points) == pytest.approx(expected / 2)


def test_a_point_behind_the_camera_or_beyond_the_lens_model_has_no_pixel():
    camera = Camera(640, 360, 400.0, 400.0, 320.0, 180.0, (-0.3, 0, 0, 0, 0))
    assert np.isnan(camera.pixels(np.array([[0.0, 0, -5], [1.8, 0, 1]]))).all()


@pytest.mark.parametrize(
    "down, heading, forward, right",
    [
        (0, 0, (0, 1, 0), (1, 0, 0)),
        (0, 90, (1, 0, 0), (0, -1, 0)),
        (90, 0, (0, 0, -1), (1, 0, 0)),
        (90, 180, (0, 0, -1), (-1, 0, 0)),
    ],
)
def test_gimbal_angles_point_the_camera(down, heading, forward, right):
    turn = rotations.world_from_camera(down, heading)
    assert turn[:, 2] == pytest.approx(forward, abs=1e-12)
    assert turn[:, 0] == pytest.approx(right, abs=1e-12)


def test_a_minute_of_latitude_is_a_nautical_mile():
    anchor = Anchor((45.0, 179.99, 100.0), np.array([5.0, 5.0, 5.0]), "")
    latitude, longitude, _ = anchor.to_geodetic(np.array([[5.0, 5 + 1852.2, 5.0]]))[0]
    assert (latitude, longitude) == pytest.approx((45 + 1 / 60, 179.99), abs=1e-6)
    places = np.random.default_rng(0).normal(0, 2000, (20, 3))
    assert anchor.to_local(anchor.to_geodetic(places)) == pytest.approx(places, abs=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_lens_correction_inverts(seed):
    rng = np.random.default_rng(seed)
    lens = Lens(*rng.normal(0, 0.03, 2))
    rays = np.column_stack([rng.uniform(-0.6, 0.6, (30, 2)), np.ones(30)])
    assert lens.uncorrected(7 * lens.corrected(rays)) == pytest.approx(7 * rays, abs=2e-3)


@pytest.mark.parametrize("radial", [-0.2, -1e-12, 0.0, 0.2])
@pytest.mark.parametrize("size", [(1920, 1080), (4000, 3000)])
def test_a_strong_lens_correction_inverts_out_to_the_corner(radial, size):
    camera, lens = Camera.spanning(*size, 85), Lens(0.02, radial)
    pixels = np.linspace(0, 1, 21)[:, None] * size
    points = 30 * lens.corrected(camera.rays(pixels))
    assert camera.pixels(lens.uncorrected(points)) == pytest.approx(pixels, abs=0.001)


def test_a_point_beyond_the_fold_of_a_lens_correction_has_no_pixel():
    assert np.isnan(Lens(0.0, -0.2).uncorrected(np.array([[3.0, 0, 1]]))[0, :2]).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_reprojection_derivatives_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    host_m, viewer_m = rng.normal(0, 3, (2, 3))
    viewer = rotations.exp(rng.normal(0, 0.1, 3))
    rays, rho = (
        np.column_stack([rng.uniform(-0.5, 0.5, (9, 2)), np.ones(9)]),
        rng.uniform(0.005, 0.03, 9),
    )
    at = reprojection.project(rays, rho, host_m, viewer_m, viewer)
    twist = rng.normal(0, 1e-6, 6)
    viewer_moved = reprojection.project(rays, rho, host_m, *twisted(viewer_m, viewer, twist))
    moved_m, turn = twisted(host_m, np.eye(3), twist)
    host_moved = reprojection.project(rays @ turn.T, rho, moved_m, viewer_m, viewer)
    deeper = reprojection.project(rays, rho + 1e-7, host_m, viewer_m, viewer)
    assert viewer_moved.xy - at.xy == pytest.approx(at.jacobian_pose @ twist, abs=1e-10)
    assert host_moved.xy - at.xy == pytest.approx(-at.jacobian_pose @ twist, abs=1e-10)
    assert deeper.xy - at.xy == pytest.approx(at.jacobian_depth * 1e-7, abs=1e-10)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_ground_is_found_on_a_slope_among_things_that_stand_on_it(seed):
    rng = np.random.default_rng(seed)
    view = Viewpoint(
        np.array([0.0, 0, 50]),
        rotations.world_from_camera(rng.uniform(55, 90), rng.uniform(0, 360)),
        0,
        0,
        0,
    )
    normal = rotations.unit(np.array([*rng.uniform(-0.3, 0.3, 2), 1]))
    rays = np.column_stack([rng.uniform(-0.4, 0.4, (900, 2)), np.ones(900)])
    depth = -(view.position_m @ normal) / (rays @ view.world_from_camera.T @ normal)
    seen = (
        depth
        * np.where(rng.random(900) < 0.2, rng.uniform(0.7, 0.95, 900), 1)
        * rng.normal(1, 0.002, 900)
    )
    landmarks = Landmarks(
        view.position_m + rays @ view.world_from_camera.T * seen[:, None],
        np.full(900, 0.002),
        np.ones(900, bool),
    )
    found = Surface(landmarks[:800], view).at(rays[800:], ground=True)
    assert np.quantile(np.abs(found.inverse_depth * depth[800:] - 1), 0.9) < 0.01


def series_of(times_s, values):
    series = Series(2, Dynamics(0.15, 1.5, 1.0, longest_hold_s=15.0))
    for time_s, value in zip(times_s, values, strict=True):
        series.add(round(time_s * NS), value)
    return series


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("hertz", [10, 50, 200])
def test_a_series_smooths_and_measures_its_noise_at_any_rate(seed, hertz):
    rng = np.random.default_rng(seed)
    times_s = np.arange(1, 7, 1 / hertz)
    series = series_of(times_s, np.outer(times_s, (8, -3)) + rng.normal(0, 0.1, (len(times_s), 2)))
    asked_s = rng.uniform(2, 6, 40)
    found = series.at((asked_s * NS).astype(np.int64), 9 * NS)
    surprise = (found.value - np.outer(asked_s, (8, -3))) / (0.1 * found.gain[:, None])
    assert 0.5 < surprise.std() < 1.5
    assert series.quality(9 * NS)[0] == pytest.approx(0.1, rel=0.35)
    assert len(set(found.epoch)) == 1


def test_a_series_does_not_smooth_across_a_step_or_answer_far_from_its_data():
    times_s = np.arange(1, 5, 0.02)
    series = series_of(times_s, np.outer(times_s, (8, 0)) + 3 * (times_s > 3.01)[:, None])
    found = series.at(np.array([2.99 * NS, 3.03 * NS, 6 * NS], np.int64), 9 * NS)
    assert found.value[:2, 1] == pytest.approx([0, 3], abs=0.01)
    assert found.epoch[0] != found.epoch[1]
    assert found.known.tolist() == [True, True, False]


def test_a_series_keeps_going_for_longer_than_it_holds():
    times_s = np.arange(1, 150, 0.02)
    found = series_of(times_s, np.outer(times_s, (8, 1))).at(
        np.array([10 * NS, 140 * NS]), 999 * NS
    )
    assert found.known.tolist() == [False, True]
    assert found.value[1] == pytest.approx([1120, 140])
