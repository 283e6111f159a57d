"""The commands, as a user types them."""

import json
import signal
import subprocess
import sys
import time

import av
import cv2
import numpy as np
import pytest
from flights import column, footage, read_rows

from aerial_track_range.writers.canvas import AMBER, GREEN
from aerial_track_range.writers.overlay import range_label

TRACK_COLUMNS = (
    "frame,time_s,track_id,class,score,state,x1,y1,x2,y2,range_m,range_low_m,range_high_m,source,"
    "reliable,flags,east_m,north_m,up_m,latitude_deg,longitude_deg,altitude_m,speed_mps,heading_deg"
)


@pytest.fixture(scope="module")
def flight(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("flight")
    command(
        "simulate",
        "--out",
        folder,
        "--seed",
        403,
        "--terrain",
        "hills",
        "--height-m",
        35,
        "--down-deg",
        50,
        "--seconds",
        4,
        "--fps",
        10,
        "--width",
        640,
    )
    return folder


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "clip.mp4"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", 10, {"crf": "18"}, width=640, height=360)
        for shot in footage(height_m=22.0).shots:
            container.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(
                        cv2.imdecode(shot.image, cv2.IMREAD_COLOR), format="bgr24"
                    )
                )
            )
        container.mux(stream.encode(None))
    return path


def test_the_demo_ranges_with_the_bundled_detector_and_draws_it(tmp_path, command):
    assert "error, median" in command("demo", "--out", tmp_path).stdout
    found = json.loads(
        command(
            "evaluate",
            tmp_path,
            "--truth",
            tmp_path / "flight" / "true_objects.csv",
            "--from-s",
            2,
            "--json",
        ).stdout
    )["objects"]
    assert found["answered"] > 0.85
    assert found["median_error"] < 0.025
    assert (tmp_path / "tracks.csv").read_text().startswith(TRACK_COLUMNS)
    summary = json.loads((tmp_path / "run.json").read_text())
    assert (summary["frames"], summary["model"], summary["complete"]) == (120, "bundled", True)
    assert {"detection", "motion", "tracking", "terrain", "ranging"} <= set(
        summary["stage_seconds"]
    )
    with av.open(str(tmp_path / "annotated.mp4")) as container:
        pictures = [
            (each.time, each.to_ndarray(format="bgr24")) for each in container.decode(video=0)
        ]
    assert (len(pictures), pictures[-1][0]) == (120, pytest.approx(119 / 15, abs=0.01))
    for index, colour in ((2, AMBER), (60, GREEN)):
        assert (np.abs(pictures[index][1].astype(int) - colour).max(axis=2) < 25).sum() > 2000


def test_a_label_never_claims_more_than_its_interval():
    assert [range_label(46.2, 43.6, 48.9), range_label(12.31, 12.1, 12.52)] == [
        "46 ± 3 m",
        "12.3 ± 0.3 m",
    ]


def test_a_run_is_scored_beside_the_baselines_and_can_be_repeated_from_its_record(
    tmp_path, command, flight
):
    inputs = (
        flight / "bag",
        "--detections",
        flight / "detections.csv",
        "--points",
        flight / "true_points.csv",
        "--no-video",
    )
    command(
        "run", *inputs, "--out", tmp_path / "a", "--preset", "realtime", "--set", "track_score=0.5"
    )
    found = json.loads(command("evaluate", tmp_path / "a", "--truth", flight, "--json").stdout)
    assert found["points"]["p90_error"] < min(
        found[name]["p90_error"] for name in ("two_view", "level_ground")
    )
    command("run", *inputs, "--out", tmp_path / "b", "--config", tmp_path / "a" / "run.json")
    assert (tmp_path / "a" / "tracks.csv").read_bytes() == (
        tmp_path / "b" / "tracks.csv"
    ).read_bytes()


def test_points_are_answered_in_the_order_asked_and_names_stay_text(tmp_path, command, flight):
    (tmp_path / "asked.csv").write_text("frame,u,v\n35,300,300\n999,1,1\n30,100.5,200\n35,-4,20\n")
    (tmp_path / "boxes.csv").write_text(
        "frame,x1,y1,x2,y2,score,class\n"
        + "".join(f'{f},10,10,50,50,0.9,"=1+1, x"\n' for f in (1, 2))
    )
    command(
        "run",
        flight / "bag",
        "--points",
        tmp_path / "asked.csv",
        "--detections",
        tmp_path / "boxes.csv",
        "--out",
        tmp_path,
    )
    rows = read_rows(tmp_path / "points.csv")
    assert column(rows, "u").tolist() == [300, 1, 100.5, -4]
    assert [bool(row["range_m"]) for row in rows] == [True, False, True, False]
    assert all("not_in_view" in row["flags"] for row in rows[1::2])
    assert read_rows(tmp_path / "tracks.csv")[0]["class"] == "'=1+1, x"


def test_a_video_without_telemetry_is_tracked_and_says_why_it_has_no_ranges(
    tmp_path, command, video
):
    assert "--telemetry" in command("run", video, "--out", tmp_path, "--no-video").stdout
    rows = read_rows(tmp_path / "tracks.csv")
    assert len(rows) > 150
    assert all(
        not row["range_m"] and row["reliable"] == "false" and "no_navigation" in row["flags"]
        for row in rows
    )
    assert column(rows, "time_s") == pytest.approx((column(rows, "frame") - 1) / 10)


def test_an_interrupted_run_leaves_valid_results(tmp_path, video):
    line = [sys.executable, "-m", "aerial_track_range", "run", str(video), "--out", str(tmp_path)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (
            (tmp_path / "frames.csv").exists() and len(read_rows(tmp_path / "frames.csv")) > 5
        ):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    summary = json.loads((tmp_path / "run.json").read_text())
    with av.open(str(tmp_path / "annotated.mp4")) as container:
        assert sum(1 for _ in container.decode(video=0)) == pytest.approx(summary["frames"], abs=1)
    assert summary["complete"] == (summary["frames"] == 70)


def test_refusals_name_their_cause_and_keep_earlier_results(tmp_path, command, video):
    (tmp_path / "notes.txt").write_text("not a video")
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.mcap").write_bytes(b"\x89MCAP0\r\n" + bytes(100))
    out = tmp_path / "out"
    out.mkdir()
    (out / "tracks.csv").write_text("precious")
    for arguments, cause in (
        ([tmp_path / "absent.mp4"], "does not exist"),
        ([tmp_path / "notes.txt"], "not a bag, a folder of photos or a video"),
        ([tmp_path / "empty"], "holds no photos"),
        ([tmp_path / "broken.mcap"], "cannot be read as a bag"),
        ([video, "--model", tmp_path / "notes.txt"], "cannot be opened as an ONNX model"),
        ([video, "--camera", tmp_path / "absent.yaml"], "absent.yaml"),
        ([video, "--dem", tmp_path / "notes.txt"], "elevation model"),
        ([video], "--overwrite"),
    ):
        (message,) = command("run", *arguments, "--out", out, status=2).stderr.strip().splitlines()
        assert cause in message
    assert (out / "tracks.csv").read_text() == "precious"
