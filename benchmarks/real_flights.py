"""Ranging on real photos: against a laser, against a survey, and with telemetry withheld.

    python benchmarks/real_flights.py FLIGHTS

FLIGHTS holds forest_laser/ and beach/, as docs/accuracy.md describes.
"""

import argparse
import tempfile
from pathlib import Path

import laspy
import numpy as np
import pymap3d
import pyproj
from PIL import ExifTags, Image
from scipy.spatial import cKDTree

from aerial_track_range.cli.console import print_scores
from aerial_track_range.evaluation.comparison import lined_up, per_frame, read_frames
from aerial_track_range.evaluation.scores import scores
from aerial_track_range.evaluation.truth import compare
from aerial_track_range.geometry.boxes import sizes
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.readers.photos import PhotoFolder
from aerial_track_range.settings import Settings

GEODETIC = ("latitude_deg", "longitude_deg", "altitude_m")
TO_SURVEY = pyproj.Transformer.from_crs(4326, 32615)
PHOTOS_A_STRIP = 6


def forest(flight, out):
    job = Job(flight / "photos", out, points=flight / "points.csv", video=False)
    run(job, Settings(camera=str(flight / "camera.yaml")))
    return scores(compare(out, flight / "truth.csv")["points"])


def surveyed(table, rows):
    geodetic = table.numbers(*GEODETIC, blanks=True)[rows]
    return np.column_stack([*TO_SURVEY.transform(*geodetic[:, :2].T), geodetic[:, 2]])


def against_survey(out, name, rows, cloud, under):
    """The true range is to where our ray meets the survey's surface, near our answer."""
    ours = read_table(out / name, ("frame",))
    frames = ours.frames()[rows]
    camera, found = surveyed(read_frames(out), frames - 1), surveyed(ours, rows)
    stretch = np.arange(0.4, 1.5, 0.002)
    along = camera[:, None] + (found - camera)[:, None] * stretch[:, None]
    below = along[..., 2] <= under(cloud, along[..., :2], found)
    true_m = np.linalg.norm(found - camera, axis=1) * stretch[below.argmax(axis=1)]
    compared = lined_up(out, ours, rows, frames, true_m)
    return compared[below.any(axis=1)]


def top_surface(cloud, places, _):
    apart, nearest = cloud[1].query(places, distance_upper_bound=0.5)
    return np.where(np.isfinite(apart), cloud[0][nearest % len(cloud[0]), 2], -np.inf)


def ground_around(cloud, _, found):
    around = cloud[1].query_ball_point(found[:, :2], 3.5)
    return np.array([[np.quantile(cloud[0][near, 2], 0.2) if near else -np.inf] for near in around])


def real_cars(tracks):
    """The cars are 100 px long or more; smaller boxes are on rocks and benches."""
    large = sizes(tracks.numbers("x1", "y1", "x2", "y2")).max(axis=1) > 90
    return np.flatnonzero(np.isin(tracks.text("class"), ("car", "van", "truck")) & large)


def beach(flight, out):
    pixels = np.random.default_rng(0).uniform(0, (2000, 1125), (18, 50, 2)).round()
    lines = [f"{frame},{u},{v}" for frame, own in enumerate(pixels, 1) for u, v in own]
    (out / "asked.csv").write_text("\n".join(["frame,u,v", *lines]))
    run(Job(flight / "photos", out / "run", points=out / "asked.csv", video=False), Settings())
    out = out / "run"
    points = np.array(laspy.read(flight / "survey.laz").xyz)
    cloud = points, cKDTree(points[:, :2])

    tracks = read_table(out / "tracks.csv", ("frame",))
    cars = real_cars(tracks)
    strips = (tracks.frames()[cars] - 1) // PHOTOS_A_STRIP
    places = tracks.numbers(*GEODETIC, blanks=True)[cars]
    apart = np.hypot(*pymap3d.geodetic2enu(*places.T[:, :, None], *places.T)[:2])
    same = tracks.text("track_id")[cars, None] == tracks.text("track_id")[cars]
    twice = apart[same & (strips[:, None] < strips)]
    print(f"{len(cars)} sightings of cars, {len(twice)} pairs of one id from two strips:", end=" ")
    print(f"median {np.median(twice):.2f} m apart, most {twice.max():.2f} m")

    answered = np.flatnonzero(read_table(out / "points.csv", ("frame",)).text("range_m") != "")
    print(f"{len(answered)} of {len(lines)} pixels answered")
    on_cars = against_survey(out, "tracks.csv", cars, cloud, ground_around)
    on_pixels = against_survey(out, "points.csv", answered, cloud, top_surface)
    wrong_yaw = (on_pixels.frame > 6) & (on_pixels.frame <= 12)
    found = {"cars": on_cars, "pixels": on_pixels, "pixels, wrong yaw": on_pixels[wrong_yaw]}
    return {name: scores(compared) for name, compared in found.items()}


def beach_without_telemetry(flight, out, with_telemetry):
    """The true scale is the one that GNSS gives the same photos, at the level of the cars."""
    (out / "photos").mkdir(parents=True)
    for path in sorted((flight / "photos").iterdir()):
        with Image.open(path) as photo:
            exif = photo.getexif()
            del exif[ExifTags.IFD.GPSInfo]
            photo.save(out / "photos" / path.name, exif=exif, quality=95, xmp=b"")
    run(Job(out / "photos", out / "run", video=False), Settings())
    found = per_frame(
        read_frames(out / "run"),
        np.arange(1, 19),
        "metres_per_px",
        "metres_per_px_low",
        "metres_per_px_high",
        "vehicles",
    )
    cameras = surveyed(read_frames(with_telemetry), np.arange(18))
    tracks = read_table(with_telemetry / "tracks.csv", ("frame",))
    car_park = surveyed(tracks, real_cars(tracks))[:, 2]
    focal_px = next(PhotoFolder(flight / "photos", Settings()).frames()).sensors.camera.fx
    true = (cameras[:, 2] - np.median(car_park)) / focal_px
    for name, rows in (("with a vehicle", found[:, 3] > 0), ("held", found[:, 3] == 0)):
        error = np.abs(found[rows, 0] / true[rows] - 1)
        held = ((found[:, 1] <= true) & (true <= found[:, 2]))[rows]
        if rows.any():
            print(
                f"Scale, {rows.sum()} photos {name}: median error {np.median(error):.1%}, "
                f"interval holds in {held.sum()}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flights", type=Path)
    flights = parser.parse_args().flights
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        on_beach = beach(flights / "beach", work)
        beach_without_telemetry(flights / "beach", work / "bare", work / "run")
        print_scores({"forest": forest(flights / "forest_laser", work / "forest"), **on_beach})
