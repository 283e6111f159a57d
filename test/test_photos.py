"""A simulated survey, saved as a DJI aircraft saves its photos."""

from datetime import datetime, timedelta

import cv2
import numpy as np
import pytest
from flights import Outcome, column, footage
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation

from aerial_track_range.evaluation.scores import scores
from aerial_track_range.geometry.rotations import BODY_FROM_OPTICAL
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.bag import ORIGIN


def survey(folder, film, wrong_yaw=(), blank=()):
    (folder / "photos").mkdir()
    rng = np.random.default_rng(0)
    for shot in film.shots:
        position_m, attitude = film.world.path.camera_pose(shot.time_s)
        latitude, longitude, altitude = ORIGIN.to_geodetic(
            (position_m + rng.normal(0, 0.15, 3))[None]
        )[0]
        left, down, roll = Rotation.from_matrix(attitude @ BODY_FROM_OPTICAL.T).as_euler(
            "ZYX", True
        )
        tags = {
            "GpsLatitude": latitude,
            "GpsLongtitude": longitude,
            "AbsoluteAltitude": altitude,
            "GimbalPitchDegree": -down,
            "GimbalRollDegree": roll,
            "GimbalYawDegree": 92 - left + 180 * (shot.number in wrong_yaw),
            "CalibratedFocalLength": 5 * film.world.camera.fx,
            "CalibratedOpticalCenterX": 5 * 320,
        }
        exif, taken = Image.Exif(), datetime(2026, 5, 3) + timedelta(seconds=shot.time_s)
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}"}
        xmp = " ".join(f'drone-dji:{name}="{value:+.8f}"' for name, value in tags.items())
        pixels = cv2.imdecode(shot.image, cv2.IMREAD_COLOR)[..., ::-1] * (shot.number not in blank)
        Image.fromarray(pixels).save(
            folder / "photos" / f"DJI_{shot.number:04}.JPG", exif=exif, xmp=xmp.encode(), quality=92
        )
    film.write_tables(folder)
    run(
        Job(
            folder / "photos", folder / "out", folder / "detections.csv", folder / "true_points.csv"
        ),
        Settings(),
    )
    return Outcome(folder, folder / "out", Settings())


@pytest.mark.parametrize("down_deg", [40.0, 85.0])
def test_photos_are_ranged_and_a_wrong_yaw_is_corrected(tmp_path, down_deg):
    film = footage(fps=1.0, seconds=11.0, height_m=45.0, down_deg=down_deg, objects=30)
    outcome = survey(tmp_path, film, wrong_yaw=(4, 5, 6))
    objects = scores(outcome.compared("objects", 0))
    assert objects["median_error"] < 0.025
    assert objects["reliable"] > 0.6
    assert outcome.wrong_but_reliable() < 0.01
    misses_m = []
    for real, ours in outcome.matched():
        if int(ours["frame"]) in (4, 5, 6):
            geodetic = np.array(
                [float(ours[name]) for name in ("latitude_deg", "longitude_deg", "altitude_m")]
            )
            misses_m.append(
                np.linalg.norm(
                    ORIGIN.to_local(geodetic)
                    - [float(real[f"{axis}_m"]) for axis in ("east", "north", "up")]
                )
            )
    assert np.median(misses_m) < 2.5


def test_a_photo_that_matches_no_other_is_flagged_and_spoils_none(tmp_path):
    film = footage(fps=1.0, seconds=11.0, height_m=45.0, down_deg=85.0, objects=30)
    outcome = survey(tmp_path, film, blank=(6,))
    frames = outcome.rows("frames")
    assert column([row for row in frames if row["flags"]], "frame").tolist() == [6]
    assert not any(
        row["reliable"] == "true" for row in outcome.rows("tracks") if row["frame"] == "6"
    )
