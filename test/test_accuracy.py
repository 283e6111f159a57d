"""Fails when accuracy or coverage drops. benchmarks/accuracy.py gives the full figures."""

from datetime import datetime, timezone

import numpy as np
import pytest
from flights import column, fly, footage, read_rows

from aerial_track_range.evaluation.conformal import refit
from aerial_track_range.evaluation.scores import pooled, scores
from aerial_track_range.evaluation.truth import compare
from aerial_track_range.readers.error_model_file import BUNDLED_ERROR_MODEL, read_error_models
from aerial_track_range.simulation.bag import ORIGIN
from aerial_track_range.simulation.navigation_errors import START_NS

FLIGHTS = (
    {},
    {"down_deg": 90.0},
    {
        "seed": 401,
        "terrain": "town",
        "manoeuvre": "turn",
        "height_m": 60.0,
        "down_deg": 60.0,
        "speed_mps": 9.0,
    },
    {"seed": 402, "terrain": "slope", "manoeuvre": "hover", "slope_deg": 35.0, "down_deg": 65.0},
)
# Median and 90th percentile for pixels, and median for objects, over these few slow flights.
LIMITS = {
    "exact": (0.004, 0.025, 0.006),
    "typical": (0.015, 0.04, 0.02),
    "poor": (0.045, 0.1, 0.045),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    return {
        grade: [
            fly(
                tmp_path_factory.mktemp(grade),
                film,
                film.sensed(grade, draw),
                navigation=grade.replace("exact", "rtk"),
            )
            for film in (footage(**changes) for changes in FLIGHTS)
            for draw in range(1 if grade == "exact" else 3)
        ]
        for grade in LIMITS
    }


@pytest.mark.parametrize("grade", LIMITS)
def test_ranges_are_accurate_and_their_intervals_hold(outcomes, grade):
    points, objects = (
        scores(pooled([each.compared(kind) for each in outcomes[grade]]))
        for kind in ("points", "objects")
    )
    found = points["median_error"], points["p90_error"], objects["median_error"]
    assert np.all(np.less(found, LIMITS[grade])), found
    assert max(objects["speed_error_moving_mps"], objects["speed_error_parked_mps"]) < 0.5
    for each in (points, objects):
        assert each["coverage"] > 0.85
        assert each["wrong_among_reliable"] < 0.01
        if grade == "typical":
            assert each["half_width"] < 0.04
            assert each["reliable"] > 0.8


def test_calibration_restores_the_coverage_of_an_overconfident_model(outcomes):
    runs = [each.compared("points") for each in outcomes["typical"]]
    runs = [type(run)(**vars(run) | {"evidence": run.evidence / (3, 3, 1)}) for run in runs]
    model, every = refit(read_error_models(BUNDLED_ERROR_MODEL)["points"], runs), pooled(runs)
    reach = model.quantiles["terrain"] * model.sigma(*every.evidence.T[:2])
    assert 0.9 < np.mean(np.abs(np.log(every.range_m / every.true_m)) < reach) < 0.97


def test_calibrating_to_surveyed_points_widens_the_next_run(tmp_path, command):
    """The odometry overstates every distance by 6%, which no run can see for itself."""
    film = footage()
    sensed = film.sensed("rtk")
    sensed.position_m = sensed.position_m * 1.06
    before = fly(tmp_path / "a", film, sensed, navigation="rtk")
    cameras = np.column_stack(
        [
            column(before.rows("frames"), name)
            for name in ("latitude_deg", "longitude_deg", "altitude_m")
        ]
    )
    lines = ["frame,u,v,latitude_deg,longitude_deg,altitude_m"]
    for shot in film.shots[20:]:
        rays = film.world.camera.rays(shot.pixels) @ film.world.path.camera_pose(shot.time_s)[1].T
        places = (
            ORIGIN.to_local(cameras[shot.number - 1])
            + rays * (shot.range_m / np.linalg.norm(rays, axis=1))[:, None]
        )
        lines += [
            ",".join(map(str, [shot.number, *p, *g]))
            for p, g in zip(shot.pixels, ORIGIN.to_geodetic(places), strict=True)
        ]
    (tmp_path / "survey.csv").write_text("\n".join(lines))
    command(
        "calibrate",
        before.out,
        "--truth",
        tmp_path / "survey.csv",
        "--out",
        tmp_path / "errors.json",
    )
    after = fly(
        tmp_path / "b", film, sensed, navigation="rtk", error_model=str(tmp_path / "errors.json")
    )
    assert scores(before.compared("points"))["coverage"] < 0.3
    assert scores(after.compared("points"))["coverage"] > 0.88


def test_a_cars_gpx_log_finds_its_track_and_gives_its_true_range(tmp_path):
    film = footage()
    outcome = fly(tmp_path, film, film.sensed("rtk"), navigation="rtk")
    real = [
        row for row in read_rows(outcome.flight / "true_objects.csv") if float(row["speed_mps"]) > 2
    ]
    ids, counts = np.unique(column(real, "track_id"), return_counts=True)
    car = int(ids[counts.argmax()])
    points = ""
    for second in range(-1, 9):
        latitude, longitude, _ = ORIGIN.to_geodetic(film.world.traffic.at(second)[0])[car - 1]
        when = datetime.fromtimestamp(START_NS / 1e9 + second, timezone.utc).isoformat()
        points += f'<trkpt lat="{latitude}" lon="{longitude}"><time>{when}</time></trkpt>'
    (tmp_path / "car.gpx").write_text(
        f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>'
    )
    compared = compare(outcome.out, tmp_path / "car.gpx")["objects"]
    true_m = {
        int(row["frame"]): float(row["range_m"]) for row in real if int(row["track_id"]) == car
    }
    errors = [
        found / true_m[frame] - 1
        for frame, found in zip(compared.frame, compared.true_m, strict=True)
        if frame in true_m
    ]
    assert len(errors) > 20
    assert np.quantile(np.abs(errors), 0.8) < 0.02
