"""Users' files: tables, settings, calibrations, photo tags and the images in bags."""

import gzip
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from flights import fly, footage, read_rows, records_of
from PIL import ExifTags, Image

from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.rotations import from_quaternion
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.readers.bag import Bag
from aerial_track_range.readers.camera_file import read_camera
from aerial_track_range.readers.photos import PhotoFolder
from aerial_track_range.readers.queries import GivenDetections, GivenPoints
from aerial_track_range.readers.settings_file import read_settings
from aerial_track_range.settings import Settings
from aerial_track_range.simulation import bag

ROOT = Path(__file__).parents[1]
CALIBRATION = """image_width: 640
image_height: 360
camera_matrix: {rows: 3, cols: 3, data: [500.0, 0, 319.5, 0, 500.0, 179.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-1e-01, 0.02, 0, 0, 0]}
"""


@pytest.mark.parametrize("seed", range(40))
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, seed):
    rng = np.random.default_rng(seed)
    frames, pixels = rng.integers(1, 99, 6), rng.uniform(0, 900, (6, 2)).round(2)
    delimiter, order = rng.choice([",", ";", "\t", ", "]), rng.permutation(4)
    rows = [
        ["frame", "u", "v", "note"],
        *([str(f), str(u), str(v), '"é, ok"'] for f, (u, v) in zip(frames, pixels, strict=True)),
    ]
    if delimiter == ";":
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    lines = [delimiter.join(row[i] for i in order) for row in rows]
    lines[0] = rng.choice([lines[0], lines[0].upper()])
    lines.insert(rng.integers(1, 8), rng.choice(["", delimiter * 3]))
    lines = ["Survey of 3 May", ""] * int(rng.integers(2)) + lines
    content = (
        rng.choice(["\n", "\r\n", "\r"]).join(lines).encode(rng.choice(["utf-8", "utf-8-sig"]))
    )
    path = tmp_path / rng.choice(["points.csv", "points.csv.gz"])
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    points = GivenPoints(path)
    assert (points.frames.tolist(), points.pixels.tolist()) == (frames.tolist(), pixels.tolist())


@pytest.mark.parametrize(
    "row, cause",
    [
        ("0,1,1,5,5,0.5,car", "line 2: frame must be a whole number, counted from 1"),
        ("1,1,one,5,5,0.5,car", "line 2: y1 is 'one'"),
        ("1,1,nan,5,5,0.5,car", "line 2: y1 is 'nan'"),
        ("1,9,1,5,5,0.5,car", "line 2: x2 and y2"),
        ("1,1,1,5,5,50,car", "line 2: score must be from 0 to 1"),
        ("1,1,5,1,5,5,0,5,car", "line 2: there are more cells"),
        ("\n".join(["1,1,1,5,5,0.5,car"] * 5000), "the limit is 4000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_row_is_named(tmp_path, row, cause):
    (tmp_path / "boxes.csv").write_text(f"frame,x1,y1,x2,y2,score,class\n{row}\n")
    with pytest.raises(InputError, match=cause):
        GivenDetections(tmp_path / "boxes.csv", 0.1)


@pytest.mark.parametrize(
    "values, cause",
    [
        ({"navigaton": "rtk"}, "Did you mean navigation"),
        ({"navigation": "good"}, "one of rtk, typical, poor"),
        ({"min_score": "high"}, "must be a number"),
        ({"min_score": float("nan")}, "from 0 to 1"),
        ({"features": 3}, "at least 64"),
        ({"mount_offset_m": [1, 2]}, "three numbers"),
        ({"sizes": ["boat 6 2"]}, "should read"),
    ],
)
def test_a_wrong_setting_is_named(values, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_mapping(values)


def test_the_parameter_file_is_the_settings_at_their_defaults():
    reference = runpy.run_path(str(ROOT / "scripts" / "references.py"))
    assert reference["TARGET"].read_text(encoding="utf-8") == reference["parameter_file"]()
    assert Settings.from_mapping(read_settings(reference["TARGET"])) == Settings()
    assert (
        Settings(**reference["EXAMPLES"] | {"landing_zone_m": None})
        .catalogue()
        .classes["glider"]
        .airborne
    )


def test_a_calibration_is_read_and_a_zero_focal_length_refused(tmp_path):
    path = tmp_path / "camera.yaml"
    path.write_bytes(CALIBRATION.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (read_camera(path).fx, read_camera(path).distortion[:2]) == (500, (-0.1, 0.02))
    path.write_text(CALIBRATION.replace("500.0", "0"))
    with pytest.raises(InputError, match="focal length is 0"):
        read_camera(path)


def test_photo_tags_give_pose_and_focal_length(tmp_path):
    for name, east_seconds, tag in (
        ("DJI_10.JPG", 36.0, 'drone-dji:{}="{:+}"'),
        ("DJI_9.JPG", 37.0, "<drone-dji:{0}>{1}</drone-dji:{0}>"),
    ):
        exif = Image.Exif()
        exif[ExifTags.IFD.GPSInfo] = {
            1: "S",
            2: (33.0, 0.0, 0.0),
            3: "W",
            4: (70.0, 0.0, east_seconds),
            6: 620.0,
        }
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 24}
        values = {
            "GimbalPitchDegree": -30.0,
            "GimbalYawDegree": 90.0,
            "GimbalRollDegree": 0.0,
            "RelativeAltitude": 40.0,
        }
        Image.new("RGB", (400, 300)).save(
            tmp_path / name,
            exif=exif,
            xmp=" ".join(tag.format(*each) for each in values.items()).encode(),
        )
    (tmp_path / "._DJI_9.JPG").write_bytes(b"resource fork")
    first, second = PhotoFolder(tmp_path, Settings()).frames()
    pose, fix = second.sensors.readings
    assert (first.name, fix.latitude_deg, fix.longitude_deg) == ("DJI_9.JPG", -33, -70.01)
    assert pose.position_m == pytest.approx([25.96, 0, 40], abs=0.01)
    assert from_quaternion(pose.quaternion_xyzw)[:, 2] == pytest.approx([0.866, 0, -0.5], abs=1e-3)
    assert second.sensors.camera.fx == pytest.approx(24 / 34.6 * 400, rel=0.002)


def raw_images():
    colour = cv2.GaussianBlur(
        np.random.default_rng(0).integers(0, 255, (36, 64, 3), np.uint8), (0, 0), 5
    )
    colour = cv2.add(colour, (-60, 0, 60, 0))
    grey = np.tile(np.linspace(0, 255, 64), (36, 1)).astype(np.uint8)
    mosaic = np.choose(np.tile([[2, 1], [1, 0]], (18, 32)), colour.transpose(2, 0, 1))
    yield "bgr8", False, np.pad(colour.reshape(36, -1), ((0, 0), (0, 8))), colour
    yield "rgb8", False, colour[..., ::-1], colour
    yield "mono8", False, grey, cv2.merge([grey] * 3)
    yield "mono16", True, (7000 + 2 * grey.astype(int)).astype(">u2"), cv2.merge([grey] * 3)
    yield "bayer_rggb8", False, mosaic, colour
    y, v, u = np.moveaxis(cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb).astype(float), 2, 0)
    chroma = 128 + (np.where(np.arange(64) % 2, v, u) - 128) * 224 / 255
    yield "yuv422", False, np.dstack([chroma, 16 + y * 219 / 255]).round().astype(np.uint8), colour


@pytest.mark.parametrize(
    "encoding, big_endian, stored, expected",
    list(raw_images()),
    ids=lambda v: v if isinstance(v, str) else "",
)
def test_raw_images_are_decoded_and_a_truncated_one_skipped(
    tmp_path, caplog, encoding, big_endian, stored, expected
):
    data = np.frombuffer(stored.tobytes(), np.uint8)
    images = [
        (
            index,
            "/image",
            bag.message(
                "sensor_msgs/Image",
                bag.header(index, ""),
                36,
                64,
                encoding,
                big_endian,
                len(data) // 36,
                part,
            ),
        )
        for index, part in enumerate([data[: -36 * 20], data, data[:100]])
    ]
    bag.write_bag(tmp_path / "bag", images)
    (frame,) = Bag(tmp_path / "bag", Settings(), {}).frames()
    assert frame.number == 2
    assert np.abs(frame.image.astype(int) - expected).mean() < (7 if encoding == "mono16" else 3)
    assert caplog.text.count("One of the frames is left out") == 1


def test_topics_are_found_by_type_and_asked_for_where_several_fit(tmp_path):
    film = footage(seconds=3.0)
    records = records_of(film, film.sensed("typical"))
    twins = {
        "/camera/image/compressed": "/thermal/image/compressed",
        "/mavros/local_position/odom": "/mavros/global_position/local",
    }
    bag.write_bag(
        tmp_path / "bag",
        records + [(t, twins[topic], m) for t, topic, m in records if topic in twins],
    )
    with pytest.raises(
        InputError, match=r"/camera/image/compressed, /thermal/image/compressed.*--image-topic"
    ):
        Bag(tmp_path / "bag", Settings(), {})
    alone = shutil.copy(next((tmp_path / "bag").glob("*.mcap")), tmp_path / "flight.mcap")
    frames = list(Bag(alone, Settings(), {"image": "/camera/image/compressed"}).frames())
    assert len(frames) == 30
    assert sum(len(frame.sensors.readings) for frame in frames) < 170


@pytest.mark.parametrize(
    "name, options", [("old.bag", []), ("sqlite", ["--dst-storage", "sqlite3"])]
)
def test_ros_1_and_sqlite_bags_give_the_same_results(tmp_path, name, options):
    outcome = fly(tmp_path, footage(seconds=3.0))
    expected, source = outcome.rows("tracks"), outcome.flight / "bag"
    convert = [sys.executable, "-m", "rosbags.convert", "--src", source, "--dst", tmp_path / name]
    subprocess.run([*convert, *options], check=True)
    job = Job(tmp_path / name, tmp_path / "again", outcome.flight / "detections.csv", video=False)
    run(job, Settings())
    assert any(row["reliable"] == "true" for row in expected)
    assert read_rows(job.out / "tracks.csv") == expected
