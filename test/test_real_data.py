"""Public recordings, which are not part of the repository; see docs/accuracy.md."""

import json

import numpy as np
import pytest
from flights import boxes_of, column, read_rows

from aerial_track_range.geometry.boxes import centres, iou, sizes


def test_the_walking_person_is_followed(tmp_path, command, real_data):
    command("run", real_data / "video" / "person12_1.mp4", "--out", tmp_path, "--no-video")
    rows, ids = read_rows(tmp_path / "tracks.csv"), []
    frames, boxes = column(rows, "frame"), boxes_of(rows)
    truth = read_rows(real_data / "video" / "person12_1.csv")
    for real in truth:
        fit = iou(boxes, boxes_of([real])) * (frames == int(real["frame"]))
        if fit.max() > 0.3 and rows[fit.argmax()]["class"] == "person":
            ids.append(rows[fit.argmax()]["track_id"])
    print(
        f"followed in {len(ids)} of {len(truth)} labelled frames, ids "
        f"{np.unique(ids, return_counts=True)}"
    )
    assert len(ids) > 0.85 * len(truth)
    assert len(set(ids)) <= 2


def test_forest_ranges_agree_with_the_laser(tmp_path, command, real_data):
    flight = real_data / "flights" / "forest_laser"
    command(
        "run",
        flight / "photos",
        "--camera",
        flight / "camera.yaml",
        "--points",
        flight / "points.csv",
        "--out",
        tmp_path,
        "--no-video",
    )
    found = json.loads(
        command("evaluate", tmp_path, "--truth", flight / "truth.csv", "--json").stdout
    )["points"]
    assert found["answered"] >= 0.9
    assert found["median_error"] < 0.025
    assert found["coverage"] > 0.85


def test_parked_cars_are_placed_even_where_the_logged_yaw_is_wrong(tmp_path, command, real_data):
    command("run", real_data / "flights" / "beach" / "photos", "--out", tmp_path)
    rows = read_rows(tmp_path / "tracks.csv")
    assert all(row["range_m"] and row["latitude_deg"] and row["longitude_deg"] for row in rows)
    cars = [
        row for row in rows if row["class"] in ("car", "van") and sizes(boxes_of([row])).max() > 90
    ]
    # The aircraft flew 40 m above its take-off point in this car park, with a 1156 px focal length.
    level_m = 40 * np.hypot(
        1, np.linalg.norm(centres(boxes_of(cars)) - (1000, 562.5), axis=1) / 1156
    )
    reliable = np.array([row["reliable"] == "true" for row in cars])
    assert reliable.sum() >= 8
    assert column(cars, "range_m")[reliable] == pytest.approx(level_m[reliable], rel=0.08)

    places = np.column_stack([column(cars, "east_m"), column(cars, "north_m")])
    wrong_yaw = np.array([24 <= int(row["image"][4:8]) <= 29 for row in cars])
    next_strip = column(cars, "frame") > 12
    assert wrong_yaw.sum() >= 4
    apart_m = np.linalg.norm(places[wrong_yaw, None] - places[next_strip], axis=2).min(axis=1)
    assert np.quantile(apart_m, 0.75) < 5


def test_the_bundled_detector_keeps_its_scores(command, real_data):
    found = json.loads(command("evaluate", real_data / "detection" / "val", "--json").stdout)
    floors = {
        "visdrone": {"person": 0.52, "vehicle": 0.85},
        "hit_uav": {"person": 0.73, "vehicle": 0.8},
        "manipal": {"person": 0.53},
        "heridal": {"person": 0.65},
        "minsk": {"vehicle": 0.89},
    }
    for name, groups in floors.items():
        for group, floor in groups.items():
            assert found[name][group]["ap50"] > floor
    assert found["visdrone"]["person 16-32 px"]["recall"] > 0.4


def test_the_lock_stays_on_one_of_a_group(tmp_path, command, real_data):
    clip, truth = (
        real_data / "video" / "group2_2.mp4",
        read_rows(real_data / "video" / "group2_2.csv"),
    )
    command("run", clip, "--out", tmp_path, "--no-video", "--lock", "1,616,315,647,376")
    locks = read_rows(tmp_path / "lock.csv")
    locks = [locks[int(row["frame"]) - 1] for row in truth]
    locked = np.array([row["state"] == "locked" for row in locks])
    assert locked.mean() > 0.9
    assert iou(boxes_of(locks), boxes_of(truth))[locked].min() > 0.1
