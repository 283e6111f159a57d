"""Each cue alone, where the camera's motion gives nothing, and fused where it does."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
import rasterio.warp
from flights import column, fly, footage, read_rows, records_of, without

from aerial_track_range.common.flags import Flag
from aerial_track_range.evaluation.scores import scores
from aerial_track_range.geometry import rotations
from aerial_track_range.ranging.cue import Cue, fuse
from aerial_track_range.simulation import bag

STILL = {"manoeuvre": "still", "seconds": 3.0}


def write_dem(path, film, crs="EPSG:32632", raised_m=0.0, hole=None):
    latitude, longitude, altitude = bag.ORIGIN.geodetic
    (x,), (y,) = rasterio.warp.transform("EPSG:4326", crs, [longitude], [latitude])
    cell = 2e-5 if crs == "EPSG:4326" else 2.0
    offsets = (np.arange(200) - 99.5) * cell
    xs, ys = np.meshgrid(x + offsets, y - offsets)
    longitudes, latitudes = rasterio.warp.transform(crs, "EPSG:4326", xs.ravel(), ys.ravel())
    east, north, _ = bag.ORIGIN.to_local(
        np.column_stack([latitudes, longitudes, [altitude] * xs.size])
    ).T
    heights = (
        film.world.ground.height(east.reshape(xs.shape), north.reshape(xs.shape))
        + altitude
        + raised_m
    )
    placed = rasterio.Affine(cell, 0, x - 100 * cell, 0, -cell, y + 100 * cell)
    with rasterio.open(path, "w", "GTiff", 200, 200, 1, crs, placed, "float32") as file:
        file.write(heights if hole is None else np.full_like(heights, hole), 1)
    return str(path)


def with_rangefinder(film, sensed, down_deg=None):
    """A laser along the camera's axis, or else tilted down by this much from the body's nose."""
    mount = sensed.mount.body_from_camera
    axes = mount if down_deg is None else rotations.body_from_camera(down_deg)
    records = records_of(film, sensed)
    beam = bag.mount_transform(0, replace(sensed.mount, body_from_camera=axes[:, [2, 0, 1]]))
    beam.transforms[0].child_frame_id = "laser"
    records.append((records[0][0], "/tf_static", beam))
    for pose, time_s in zip(sensed.poses()[::3], sensed.times_s[::3], strict=True):
        position, attitude = film.world.path.camera_pose(time_s)
        fields = (
            bag.header(pose.stamp_ns, "laser"),
            1,
            0.0,
            0.2,
            300.0,
            film.world.ground.meet(position, (attitude @ mount.T @ axes).T[2:])[0],
        )
        records.append((pose.stamp_ns, "/laser", bag.message("sensor_msgs/Range", *fields)))
    return records


@pytest.mark.parametrize("draw", range(3))
def test_drift_in_a_hover_is_not_taken_for_a_baseline(tmp_path, draw):
    film = footage(manoeuvre="still")
    outcome = fly(tmp_path, film, film.sensed("poor", draw), navigation="poor")
    assert not any(
        row["reliable"] == "true" for row in outcome.rows("tracks") + outcome.rows("points")
    )
    assert scores(outcome.compared("objects"))["coverage"] > 0.85


def test_ranging_goes_on_in_a_long_hover(tmp_path):
    film = footage(manoeuvre="hover", seconds=30.0, fps=5.0, speed_mps=3.0, objects=40)
    late = fly(tmp_path, film).compared("points", 26)
    assert scores(late)["median_error"] < 0.04
    assert scores(late)["reliable"] > 0.7


@pytest.mark.parametrize("crs", ["EPSG:32632", "EPSG:4326"])
def test_an_elevation_model_ranges_a_slope_without_motion(tmp_path, crs):
    film = footage(terrain="slope", **STILL)
    dem = write_dem(tmp_path / "dem.tif", film, crs, raised_m=-48)
    objects = fly(
        tmp_path, film, film.sensed("rtk"), dem=dem, dem_offset_m=48, navigation="rtk"
    ).compared("objects")
    assert np.mean(objects.source == "dem") > 0.8
    assert scores(objects)["median_error"] < 0.02
    assert scores(objects)["reliable"] > 0.4


@pytest.mark.parametrize("raised_m", [0, -8, -48])
def test_an_unconfirmed_datum_is_never_reliable(tmp_path, raised_m):
    film = footage(terrain="slope", **STILL)
    outcome = fly(
        tmp_path,
        film,
        film.sensed("rtk"),
        dem=write_dem(tmp_path / "dem.tif", film, raised_m=raised_m),
        navigation="rtk",
    )
    assert not outcome.compared("objects").reliable.any()
    assert scores(outcome.compared("objects"))["coverage"] > 0.85
    assert raised_m or np.mean(outcome.compared("objects").source == "dem") > 0.8


def test_the_datum_is_learned_from_the_terrain(tmp_path):
    film = footage()
    outcome = fly(tmp_path, film, dem=write_dem(tmp_path / "dem.tif", film, raised_m=-48))
    assert scores(outcome.compared("objects"))["median_error"] < 0.03
    assert scores(outcome.compared("objects"))["reliable"] > 0.8


@pytest.mark.parametrize("hole", [np.nan, -9999, -32768])
def test_a_hole_in_the_model_gives_no_range(tmp_path, hole):
    film = footage(terrain="slope", **STILL)
    outcome = fly(
        tmp_path, film, dem=write_dem(tmp_path / "dem.tif", film, hole=hole), dem_offset_m=0
    )
    assert "dem" not in outcome.compared("objects").source


def test_a_rangefinder_gives_the_height_without_motion(tmp_path):
    film = footage(terrain="level", down_deg=70.0, **STILL)
    sensed = film.sensed("typical")
    sensed.position_m[:, 2] += 25
    objects = fly(tmp_path, film, records=with_rangefinder(film, sensed)).compared("objects")
    assert np.mean(objects.source == "rangefinder") > 0.8
    assert scores(objects)["median_error"] < 0.02


@pytest.mark.parametrize("camera_deg, stretch, from_s", [(90.0, 1.06, 2), (60.0, 1.12, 4)])
def test_a_rangefinder_corrects_the_scale_of_poor_navigation(tmp_path, camera_deg, stretch, from_s):
    """It points straight down. Under a camera that looks ahead, its ground was in view earlier."""
    film = footage(down_deg=camera_deg)
    sensed = film.sensed("poor")
    sensed.position_m[:, :2] *= stretch
    alone = scores(fly(tmp_path / "a", film, sensed, navigation="poor").compared("points", from_s))
    aided = scores(
        fly(
            tmp_path / "b", film, records=with_rangefinder(film, sensed, 90), navigation="poor"
        ).compared("points", from_s)
    )
    assert aided["median_error"] < min(0.015, alone["median_error"] / 2)
    assert aided["half_width"] < alone["half_width"] / 2


def test_level_ground_is_trusted_only_where_the_user_vouches_for_it(tmp_path):
    film = footage(terrain="level", **STILL)
    assumed = fly(tmp_path / "a", film, film.sensed("rtk"), navigation="rtk")
    assert not assumed.compared("objects").reliable.any()
    known = fly(tmp_path / "b", film, film.sensed("rtk"), navigation="rtk", ground_up_m=0)
    assert np.mean(known.compared("objects").source == "level_ground") > 0.9
    assert scores(known.compared("objects"))["median_error"] < 0.015
    assert scores(known.compared("objects"))["reliable"] > 0.7
    assert not known.compared("points").reliable.any(), "a pixel may be on a tree"


def test_an_airborne_class_is_ranged_by_size_alone(tmp_path):
    """A 2 m ball at 20 m, in front of ground that is more than twice as far."""
    film = footage(seconds=3.0)
    half = film.world.camera.fx / 20
    ball = replace(
        film.shots[0].detections[:1],
        boxes=np.array([[320 - half, 180 - half, 320 + half, 180 + half]]),
        classes=np.array(["ball"]),
    )
    film = film.with_shots([replace(shot, detections=ball) for shot in film.shots])
    last = fly(tmp_path, film, sizes=["ball 2 2 2 airborne"]).rows("tracks")[-1]
    assert last["source"] == "size"
    assert float(last["range_m"]) == pytest.approx(20, rel=0.04)
    assert float(last["up_m"]) > 15


def test_a_measured_constant_ranges_without_any_calibration(tmp_path):
    film = footage(seconds=3.0)
    records = without(records_of(film, film.sensed("typical")), "camera_info")
    rows = fly(tmp_path, film, records=records, size_constants=["car 1500"]).rows("tracks")
    cars = [row for row in rows if row["class"] == "car"]
    assert cars and not any(row["range_m"] for row in rows if row["class"] != "car")
    assert column(cars, "range_m") == pytest.approx(
        1500 / (column(cars, "x2") - column(cars, "x1")), rel=0.01
    )


@pytest.mark.parametrize("down_deg", [45.0, 90.0])
def test_vehicles_give_the_scale_without_odometry(tmp_path, down_deg):
    film = footage(terrain="level", down_deg=down_deg, objects=30, height_m=50.0, seconds=5.0)
    shots = []
    for shot in film.shots:
        # A rock is called a car throughout, and in the last two seconds no vehicle is seen.
        rock = replace(
            shot.detections[:1], boxes=np.array([[300.0, 100, 309, 107]]), classes=np.array(["car"])
        )
        found = shot.detections.joined(rock)
        shots.append(
            replace(shot, detections=found[(found.classes == "person") | (shot.time_s < 3)])
        )
    film = film.with_shots(shots)
    outcome = fly(tmp_path, film, records=without(records_of(film, film.sensed("typical")), "odom"))
    frames, true = (
        outcome.rows("frames")[10:],
        column(read_rows(outcome.flight / "true_camera.csv"), "metres_per_px")[10:],
    )
    low, found, high = (column(frames, f"metres_per_px{end}") for end in ("_low", "", "_high"))
    assert np.median(np.abs(found / true - 1)) < 0.06
    assert np.mean((low < true) & (true < high)) > 0.9
    assert (high / low)[-1] > 1.05 * (high / low)[18]
    people = [
        row
        for row in outcome.rows("tracks")
        if row["class"] == "person" and float(row["time_s"]) > 1
    ]
    assert np.mean([row["source"] == "vehicle_scale" for row in people]) > 0.6
    assert scores(outcome.compared("objects"))["coverage"] > 0.85


def test_fusion_weighs_by_variance_and_drops_what_disagrees():
    terrain = Cue.of("terrain", np.array([100.0, 100.0, np.nan]), 0.03, 0.0)
    dem = Cue.of("dem", np.array([110.0, 200.0, 80.0]), 0.06, 0.0)
    fused = fuse([terrain, dem], witnesses=("dem",))
    assert fused.depth_m == pytest.approx([100 * 1.1**0.2, 100, 80])
    assert fused.sigma == pytest.approx([0.03, 0.03, 0.06])
    assert fused.source.tolist() == ["terrain", "terrain", "dem"]
    assert fused.flags.tolist() == [0, Flag.CUES_DISAGREE, 0]


@pytest.mark.parametrize("other", ["level_ground", "rangefinder", "terrain"])
def test_fusion_shrinks_local_errors_but_not_shared_ones(other):
    fused = fuse([Cue.of(name, np.array([100.0]), 0.05, 0.02) for name in ("dem", other)])
    assert (fused.shared, fused.local) == (pytest.approx(0.05), pytest.approx(0.02 / 2**0.5))


def test_fused_errors_from_one_wrong_tilt_are_as_large_as_claimed():
    tilt = np.random.default_rng(0).standard_normal(4000)
    cues = {"dem": 0.05, "level_ground": 0.07}
    fused = fuse([Cue.of(name, 100 * np.exp(s * tilt), s, 0.0) for name, s in cues.items()])
    assert np.log(fused.depth_m / 100).std() == pytest.approx(fused.shared.mean(), rel=0.03)
