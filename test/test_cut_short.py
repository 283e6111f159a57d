"""Power loss, Ctrl-C and a full disk."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time

import av
import numpy as np
import pytest
from cards import card
from flights import footage, read_rows, records_of
from PIL import Image
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from aerial_track_range import InputError
from aerial_track_range.readers.formats.image_files import decoded
from aerial_track_range.readers.recording import open_recording
from aerial_track_range.settings import Settings


def images_in(path):
    return [frame.image for frame in open_recording(path, Settings()).frames()]


def cut(path, share=0.6):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def write(path, kind):
    store = get_typestore(Stores.ROS2_HUMBLE)
    if kind.startswith("ros1"):
        writer = Ros1Writer(path)
        if kind == "ros1 lz4":
            writer.set_compression(Ros1Writer.CompressionFormat.LZ4)
    else:
        plugin = StoragePlugin.SQLITE3 if kind == "db3" else StoragePlugin.MCAP
        writer = Writer(path, version=8, storage_plugin=plugin)
        if kind == "mcap zstd":
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    serialise = store.serialize_ros1 if kind.startswith("ros1") else store.serialize_cdr
    with writer:
        connections = {}
        for stamp_ns, topic, message in sorted(
            records_of(footage(), footage().sensed("typical")), key=lambda r: r[0]
        ):
            name = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            writer.write(connections[topic], stamp_ns, serialise(message, name))


@pytest.mark.parametrize("kind", ["mcap", "mcap zstd", "db3", "ros1", "ros1 lz4"])
def test_a_bag_gives_everything_up_to_the_cut(tmp_path, kind, caplog):
    write(path := tmp_path / ("flight.bag" if kind.startswith("ros1") else "flight"), kind)
    if path.is_dir():
        (path / "metadata.yaml").unlink()
    cut(next(path.iterdir()) if path.is_dir() else path)
    frames = list(open_recording(path, Settings()).frames())
    assert 37 <= len(frames) <= 44 and "cut short" in caplog.text
    assert np.array_equal(frames[-1].image, decoded(footage().shots[len(frames) - 1].image))
    assert frames[-1].sensors.camera and frames[-1].sensors.mount and frames[30].sensors.readings


def encode(path, codec="h264", options=None, **coder):
    with av.open(str(path), "w", options=options or {}) as out:
        stream = out.add_stream(codec, 10, {"preset": "ultrafast", "g": "10", **coder})
        stream.codec_context.width, stream.codec_context.height = 640, 360
        sound = out.add_stream("aac", 8000)
        for index, shot in enumerate(footage().shots[:40]):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(decoded(shot.image), format="bgr24")))
            noise = np.random.default_rng(index).uniform(-1, 1, (2, 800)).astype(np.float32)
            samples = av.AudioFrame.from_ndarray(noise, format="fltp", layout="stereo")
            samples.sample_rate = 8000
            out.mux(sound.encode(samples))
        out.mux([*stream.encode(None), *sound.encode(None)])
    return path


@pytest.mark.parametrize(
    ("name", "how", "needs_another"),
    [
        ("a.mp4", {"options": {"movflags": "faststart"}}, False),
        ("a.mkv", {}, False),
        ("a.mp4", {"x264-params": "repeat-headers=1"}, False),
        ("a.mp4", {"bf": "2"}, True),
        ("a.mov", {"codec": "hevc", "x265-params": "log-level=0"}, True),
    ],
)
def test_a_video_gives_everything_up_to_the_cut(tmp_path, name, how, needs_another):
    whole = images_in(path := encode(tmp_path / name, **how))
    shutil.copy(path, tmp_path / "whole")
    cut(path)
    if needs_another:
        with pytest.raises(InputError, match="Put a whole video from the same camera"):
            images_in(path)
        (tmp_path / "whole").rename(path.with_stem("b"))
    left = images_in(path)
    assert 18 <= len(left) <= 28
    assert all(map(np.array_equal, left[:-2], whole))


def start(tmp_path, **more):
    video = card(tmp_path, footage())
    line = [sys.executable, "-m", "aerial_track_range", "run", video, "--out", tmp_path / "out"]
    return subprocess.Popen(
        [*line, *more.pop("flags", ())], stderr=subprocess.PIPE, text=True, **more
    )


def assert_valid_so_far(out):
    summary = json.loads((out / "run.json").read_text())
    assert not summary["complete"] and 0 < summary["frames"] < 70
    rows = read_rows(out / "tracks.csv")
    assert rows and all(None not in row.values() for row in rows)
    assert (out / "tracks.csv").read_text().endswith("\n")
    assert not list(out.glob(".*"))
    return summary


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_valid_files(tmp_path, number):
    process, table = start(tmp_path), tmp_path / "out" / "frames.csv"
    while process.poll() is None and not (table.exists() and table.read_text().count("\n") > 15):
        time.sleep(0.01)
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1] and process.returncode
    summary = assert_valid_so_far(table.parent)
    assert len(images_in(table.with_name("annotated.mp4"))) >= summary["frames"]
    assert "This run was cut short" in table.with_name("report.html").read_text()
    assert json.loads(table.with_name("tracks.geojson").read_text())["features"]


@pytest.mark.parametrize(("flags", "room"), [(["--no-video"], 60_000), ([], 500_000)])
def test_a_full_disk_leaves_valid_files_and_one_message(tmp_path, flags, room):
    process = start(
        tmp_path,
        flags=flags,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    complaint = process.communicate()[1]
    assert process.returncode == 2 and complaint.count("Error") == 1 and "too large" in complaint
    assert_valid_so_far(tmp_path / "out")
    if not flags:
        with av.open(str(tmp_path / "out" / "annotated.mp4")) as video:
            assert sum(1 for _ in video.decode(video=0)) >= 10


def test_an_image_past_the_limit_is_refused(tmp_path):
    Image.new("1", (20_001, 8)).save(tmp_path / "wide.png")
    with pytest.raises(InputError, match="20001x8"):
        images_in(tmp_path)
