"""Faults of the lens, its calibration and its mount."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from flights import column, fly, footage, on_topic, records_of, without

from aerial_track_range.common.errors import InputError
from aerial_track_range.evaluation.scores import scores
from aerial_track_range.geometry import rotations
from aerial_track_range.simulation.flight import shoot
from aerial_track_range.simulation.render import Renderer


def zoomed(film, zooms):
    renderer, camera, shots = Renderer(film.world), film.world.camera, []
    for index, zoom in enumerate(zooms):
        shot = shoot(
            film.world, renderer, index, replace(camera, fx=camera.fx * zoom, fy=camera.fy * zoom)
        )
        shots.append(replace(shot, image=cv2.imencode(".jpg", shot.image)[1].ravel()))
    return film.with_shots(shots)


@pytest.mark.parametrize("down_deg", [45.0, 90.0])
@pytest.mark.parametrize("frames", [1, 8, 30])
def test_a_zoom_is_followed_from_camera_info_and_otherwise_flagged(tmp_path, down_deg, frames):
    zooms = np.interp(np.arange(70), [25, 25 + frames], [1, 1.4])
    film = zoomed(footage(down_deg=down_deg), zooms)
    records = records_of(film, film.sensed("typical"))
    untold = fly(tmp_path / "untold", film, records=records)
    assert untold.wrong_but_reliable() < 0.01

    for info, zoom in zip(on_topic(records, "camera_info"), zooms, strict=True):
        info.k[[0, 4]] *= zoom
    told = scores(fly(tmp_path / "told", film, records=records).compared("points", 4))
    assert told["median_error"] < 0.03
    assert told["reliable"] > 0.75


@pytest.mark.parametrize("manoeuvre", ["still", "straight"])
def test_a_ray_at_the_horizon_gets_a_flag_and_no_coordinate(tmp_path, manoeuvre):
    film = footage(down_deg=10.0, terrain="level", manoeuvre=manoeuvre, seconds=3.0)
    shot = film.shots[-1]
    attitude = film.world.path.camera_pose(shot.time_s)[1]
    bearing = attitude[:2, 2] / np.hypot(*attitude[:2, 2])
    directions = np.array([[*bearing, np.tan(np.radians(up))] for up in (6, 0.5, 0, -0.3)])
    asked = replace(
        shot, pixels=film.world.camera.pixels(directions @ attitude), range_m=np.ones(4)
    )
    rows = fly(tmp_path, film.with_shots([*film.shots[:-1], asked])).rows("points")[-4:]
    assert all(
        "near_horizon" in row["flags"] and not row["east_m"] and not row["range_m"] for row in rows
    )


def test_camera_info_with_focal_length_zero_gives_tracks_without_coordinates(tmp_path, caplog):
    film = footage(seconds=3.0)
    records = records_of(film, film.sensed("typical"))
    for info in on_topic(records, "camera_info"):
        info.k[:] = 0
    rows = fly(tmp_path, film, records=records).rows("tracks")
    assert rows and all(row["flags"].startswith("no_camera") and not row["range_m"] for row in rows)
    assert {row["proximity"] for row in rows} <= {"near", "medium", "far"}
    assert caplog.text.count("not calibrated") == 1


@pytest.mark.parametrize("change", ["full size", "binned", "cropped"])
def test_a_calibration_for_the_whole_sensor_gives_the_same_ranges(tmp_path, change):
    film = footage(seconds=3.0)
    records = records_of(film, film.sensed("typical"))
    plain = fly(tmp_path / "plain", film, records=records)
    for info in on_topic(records, "camera_info"):
        if change == "cropped":
            info.roi = replace(info.roi, x_offset=100, y_offset=40, width=640, height=360)
            info.k[[2, 5]] += 100, 40
        else:
            info.k[[0, 4, 2, 5]] = 2 * info.k[[0, 4, 2, 5]] + (0, 0, 0.5, 0.5)
            info.binning_x = info.binning_y = 2 * (change == "binned")
        info.width, info.height = 1280, 720
    changed = fly(tmp_path / "changed", film, records=records)
    assert column(changed.rows("tracks"), "range_m") == pytest.approx(
        column(plain.rows("tracks"), "range_m"), rel=1e-3
    )


def test_a_calibration_of_another_shape_is_refused_with_both_sizes(tmp_path):
    film = footage(seconds=3.0)
    records = records_of(film, film.sensed("typical"))
    for info in on_topic(records, "camera_info"):
        info.height = 480
    with pytest.raises(InputError, match=r"640x480.*640x360"):
        fly(tmp_path, film, records=records)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("down_deg", [0, 45, 90, None])
def test_a_wrong_or_missing_mount_is_named(tmp_path, caplog, down_deg):
    film = footage(seconds=3.0)
    sensed = film.sensed("typical")
    in_body_axes = rotations.body_from_camera(down_deg or 0) @ rotations.BODY_FROM_OPTICAL.T
    sensed.mount = replace(sensed.mount, body_from_camera=in_body_axes)
    records = records_of(film, sensed)
    records = without(records, "tf_static") if down_deg is None else records
    rows = fly(tmp_path / "a", film, records=records).rows("tracks")
    assert rows and all("no_mount" in row["flags"] and not row["range_m"] for row in rows)
    assert caplog.text.count("No camera mount" if down_deg is None else "body axes") == 1
    mended = fly(tmp_path / "b", film, records=records, mount_down_deg=45)
    assert scores(mended.compared("objects"))["median_error"] < 0.03


def test_a_mount_that_is_some_degrees_off_costs_no_range(tmp_path):
    outcome = fly(tmp_path, footage(), mount_down_deg=48.0, mount_right_deg=4.0)
    assert outcome.wrong_but_reliable() < 0.005
    assert scores(outcome.compared("points"))["median_error"] < 0.04


@pytest.mark.parametrize("down_deg", [45.0, 90.0])
def test_blank_frames_are_not_taken_for_another_lens(tmp_path, down_deg):
    film = footage(down_deg=down_deg)
    blank = cv2.imencode(".jpg", np.zeros((360, 640, 3), np.uint8))[1].ravel()
    shots = [replace(shot, image=blank) if 30 < shot.number < 35 else shot for shot in film.shots]
    outcome = fly(tmp_path, film.with_shots(shots))
    assert "lens_changed" not in outcome.summary["frames_by_flag"]
    assert scores(outcome.compared("points", 4.5))["reliable"] > 0.8
