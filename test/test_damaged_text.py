"""Every reader of text, photos and elevation models, on damaged copies of a good file.

None of these formats has a checksum, so a damaged digit cannot be told from a true one. The right
result is therefore one in which all that the damage spared is still there and still right.
"""

import gzip
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from damage import BYTE_DAMAGES, TEXT_DAMAGES, cut_short, read_damaged
from PIL import ExifTags, Image
from test_labels import BOXES as LABELLED
from test_labels import COCO, FORMATS, SHAPES, write_set
from test_lenses_and_units import CALIBRATED, level_model, photo
from test_telemetry import CALIBRATIONS, CUES

from aerial_track_range import inspect
from aerial_track_range.cli.options import settings_from
from aerial_track_range.evaluation.truth import _read_gpx
from aerial_track_range.readers.camera_file import read_camera
from aerial_track_range.readers.error_model_file import BUNDLED_ERROR_MODEL, read_error_models
from aerial_track_range.readers.labels.search import read_sets
from aerial_track_range.readers.photos import PhotoFolder
from aerial_track_range.readers.queries import GivenDetections, GivenPoints
from aerial_track_range.readers.telemetry.formats import read_log
from aerial_track_range.settings import Settings

ROWS, SEEDS = range(1, 41), range(8)


def damaged(read, path, text, seeds=SEEDS):
    """Each result, its damage, and the damaged text."""
    path.write_text(text)
    results = read_damaged(read, path, TEXT_DAMAGES, seeds)
    assert results, "no damage was survived, so nothing is checked"
    return [(result, d, d(text.encode()).decode(errors="replace")) for result, d in results]


def assert_spared_rows_are_right(read, path, header, rows):
    """`rows` gives the values of each row's text, and `read` the values that it finds."""
    for found, damage, text in damaged(read, path, header + "".join(rows)):
        spared = {values for row, values in rows.items() if f"\n{row}" in text}
        if text.startswith(header):
            assert spared <= found, damage
        assert len(found - set(rows.values())) <= len(rows) - len(spared) or header not in text


def boxes_in(path):
    given = GivenDetections(path, 0)
    return {
        (number, *box, name)
        for number in given.numbers
        for box, name in zip(given.at(number).boxes.tolist(), given.at(number).classes, strict=True)
    }


BOXES = {f"{n},{n}.5,2,90,80,0.5,car\n": (n, n + 0.5, 2, 90, 80, "car") for n in ROWS}


def test_detections(tmp_path):
    header = "frame,x1,y1,x2,y2,score,class\n"
    assert_spared_rows_are_right(boxes_in, tmp_path / "a.csv", header, BOXES)


def test_gzipped_detections_are_whole_or_refused(tmp_path):
    text = "frame,x1,y1,x2,y2,score,class\n" + "".join(BOXES)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    for found, damage in read_damaged(boxes_in, path, BYTE_DAMAGES, range(30)):
        assert found == set(BOXES.values()), damage


def test_points(tmp_path):
    def read(path):
        points = GivenPoints(path)
        return set(zip(points.frames, *points.pixels.T, strict=True))

    rows = {f"{n};{n},5;7;by the gate\n": (n, n + 0.5, 7) for n in ROWS}
    assert_spared_rows_are_right(read, tmp_path / "a.csv", "frame;u;v;note\n", rows)


def fixes_in(path):
    inspect(path)
    places = read_log(path).places
    latitude, longitude, _ = places.origin.to_geodetic(places.local.values).round(6).T
    columns = places.local.time_s.round(3), latitude, longitude
    return set(zip(*(each.tolist() for each in columns), strict=True))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time_s,latitude_deg,longitude_deg,height_m,note\n", "{0},47.{0:06},8.2,30,ok\n"),
        (
            "time(millisecond),datetime(utc),latitude,longitude,ascent(feet),isVideo,message\n",
            '{0}000,2026-04-28 13:15:{0:02},47.{0:06},8.2,100,1,"Wind, strong"\n',
        ),
    ],
    ids=["plain", "Airdata"],
)
def test_csv_logs(tmp_path, header, row):
    rows = {row.format(n): (n, float(f"47.{n:06}"), 8.2) for n in ROWS}
    assert_spared_rows_are_right(fixes_in, tmp_path / "a.csv", header, rows)


@pytest.mark.parametrize("cue", sorted(CUES), ids=range(len(CUES)))
def test_subtitles(tmp_path, cue):
    rows = {
        f"{n}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{cue.replace('080155', f'{n:06}')}\n\n": (
            n,
            float(f"-35.{n:06}"),
            149.286702,
        )
        for n in ROWS
    }
    assert_spared_rows_are_right(fixes_in, tmp_path / "a.srt", "\n", rows)


def test_gpx(tmp_path):
    point = '<trkpt lat="47.{0:03}" lon="8.2"><time>1970-01-01T00:00:{0:02}Z</time></trkpt>\n'
    rows = {point.format(n): (n, float(f"47.{n:03}"), 8.2) for n in ROWS}
    text = f'<gpx version="1.1"><trk><trkseg>\n{"".join(rows)}</trkseg></trk></gpx>\n'
    for log, damage, left in damaged(_read_gpx, tmp_path / "a.gpx", text):
        assert {rows[row] for row in rows if row in left} <= set(map(tuple, log.tolist())), damage
        assert (abs(log[:, 1:]) <= (90, 180)).all(), damage


SETTINGS = {"navigation": "rtk", "min_score": 0.35, "mount_down_deg": 45.5, "classes": ("person",)}
LINES = {name: f"{name}: {json.dumps(value)}\n" for name, value in SETTINGS.items()}
IN_A_RECORD = {name: f'"{name}": {json.dumps(value)},\n' for name, value in SETTINGS.items()}


@pytest.mark.parametrize(
    ("head", "lines", "tail"),
    [
        ("\n", LINES, ""),
        ("/**:\n  ros__parameters:\n", {k: f"    {v}" for k, v in LINES.items()}, ""),
        ('{"format": 1, "frames": 70,\n"settings": {\n', IN_A_RECORD, '"features": 0}}\n'),
    ],
    ids=["plain", "ROS", "run.json"],
)
def test_settings(tmp_path, head, lines, tail):
    text = head + "".join(lines.values()) + tail
    for settings, damage, left in damaged(lambda p: settings_from(p, []), tmp_path / "a", text):
        spared = {name: SETTINGS[name] for name, line in lines.items() if f"\n{line}" in left}
        assert spared.items() <= asdict(settings).items(), damage


def assert_numbers_are_in_the_text(numbers, good, text, damage):
    """Each is as it was, unless the damage touched it."""
    for found, expected in zip(numbers, good, strict=True):
        assert np.isfinite(found), damage
        assert found == expected or expected == 0 or f" {expected:g}," not in text, damage


def test_an_error_model(tmp_path):
    def read(path):
        models = read_error_models(path).values()
        return [number for each in models for number in (each.local_gain, *each.weights)]

    good = read(BUNDLED_ERROR_MODEL)
    for found, damage, text in damaged(read, tmp_path / "a", BUNDLED_ERROR_MODEL.read_text()):
        assert_numbers_are_in_the_text(found, good, text, damage)


XML = (
    "<opencv_storage>\n<image_width>640</image_width>\n<image_height>480</image_height>\n"
    "<camera_matrix><rows>3</rows><cols>3</cols>\n"
    "<data>500.5 0 321.5 0 501.5 239.5 0 0 1</data></camera_matrix>\n"
    "<distortion_coefficients><data>-0.1 0.02 0 0</data></distortion_coefficients>\n"
    "</opencv_storage>\n"
)


@pytest.mark.parametrize(("name", "text"), [*CALIBRATIONS.items(), ("a.xml", XML)], ids=range(5))
def test_calibrations(tmp_path, name, text):
    def read(path):
        inspect(path)
        camera = read_camera(path)
        return [camera.fx, camera.fy, camera.cx, camera.cy], camera.distortion

    good = [500.5, 501.5, 321.5, 239.5]
    for (matrix, distortion), damage, left in damaged(read, tmp_path / name, text):
        assert_numbers_are_in_the_text(matrix, good, left, damage)
        assert sum(a != b for a, b in zip(matrix, good, strict=True)) <= 2, damage
        assert len(distortion) >= 4 or (name.endswith("ml") and "[" in left), damage


# What holds each of the two boxes, in each format.
SPELLINGS = [
    ["\na.jpg;20;10;60;30,0;car\n", "1 0.2 0.2 0.2 0.2\n", "20,10,40,20,1,4,0,0,\n"],
    [
        "\na.jpg;100;50;110;80;people",
        "\n0 0.5 0.5 0.55 0.5 0.55 0.8 0.5 0.8\n",
        "\n100,50,10,30,1,2",
    ],
]
for spellings, annotation, shape in zip(SPELLINGS, COCO["annotations"], SHAPES, strict=False):
    spellings += json.dumps(annotation), json.dumps(shape)


@pytest.mark.parametrize(
    ("form", "name"),
    [(form, name) for form in FORMATS for name in FORMATS[form][1] if "text" not in form],
)
def test_labels(tmp_path, form, name):
    write_set(root := tmp_path / "a" / "b" / "c", *FORMATS[form])
    text = FORMATS[form][1][name]
    for sets, damage in read_damaged(lambda _: read_sets(root), root / name, TEXT_DAMAGES, SEEDS):
        boxes = np.vstack([image.boxes for each in sets for image in each.images])
        assert np.isfinite(boxes).all() and (boxes[:, 2:] >= boxes[:, :2]).all(), damage
        left = damage(text.encode()).decode(errors="replace")
        for box, spellings in zip(LABELLED, SPELLINGS, strict=True):
            if not any(each in text and each not in left for each in spellings):
                assert np.isclose(boxes, box).all(axis=1).any(), damage


@pytest.mark.filterwarnings("ignore::UserWarning:PIL", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", ["b.jpg", "b.png", "b.tif"])
def test_a_photo_is_read_or_counted_and_spoils_no_other(tmp_path, name):
    tags = {"GimbalPitchDegree": -90, "GimbalYawDegree": 5, "GimbalRollDegree": 0, **CALIBRATED}
    photo(tmp_path, (96, 64), {ExifTags.Base.DateTimeOriginal: "2026:05:03 10:00:00"}, **tags)
    with Image.open(tmp_path / "a.jpg") as good:
        exif = good.getexif()
        exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (47.0, 6.0, 0.0), 3: "E", 4: (8.0, 0, 0), 6: 500.0}
        good.save(tmp_path / name, exif=exif, xmp=good.info["xmp"])

    def read(path: Path):
        inspect(path.parent)
        photos = PhotoFolder(path.parent, Settings())
        return [frame.name for frame in photos.frames()], photos.skipped["frames"]

    results = read_damaged(read, tmp_path / name, BYTE_DAMAGES, range(3 * len(SEEDS)))
    for (names, skipped), damage in results:
        assert names[0] == "a.jpg" and len(names) + skipped == 2, damage
    assert any(skipped for (_, skipped), damage in results if damage.kind is cut_short)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_elevation_model(tmp_path):
    path = level_model(tmp_path / "a.tif", "EPSG:32618", "ft")
    results = read_damaged(inspect, path, BYTE_DAMAGES, SEEDS)
    heights = [facts["altitude_m"] for facts, _ in results if facts["kind"] == "dem"]
    assert all(np.isnan(each) or -500 < each < 9000 for each in heights)
    assert heights.count(304.8) > len(heights) / 2
