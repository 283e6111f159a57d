"""The nodes, between real processes. How fast they are is measured in benchmarks/ros_rate.py."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from aerial_track_range.msg import TrackedRange
from ros_session import FOUR, executable, fly

from aerial_track_range.recordings.fields import stamp_ns, xyz
from aerial_track_range.simulation.bag import ORIGIN

PARAMETERS = str(Path(__file__).parents[2] / "config" / "params.yaml")


@pytest.mark.parametrize("names", [FOUR, ("pipeline",)], ids=["four nodes", "pipeline"])
def test_images_and_best_effort_odometry_give_correct_ranges(flight, names):
    heard = fly(flight, names, node_options=["--params-file", PARAMETERS])
    pairs = list(heard.against_truth(flight))
    found = [(real, track) for real, track in pairs if track]
    assert len(found) > max(100, 0.8 * len(pairs))
    errors = np.array([abs(track.range_m / real.range_m[0] - 1) for real, track in found])
    reliable = np.array([track.reliable for _, track in found])
    assert np.median(errors) < 0.03
    assert reliable.mean() > 0.7
    assert np.mean(errors[reliable] > 0.1) < 0.01
    assert (
        np.mean([track.range_low_m < real.range_m[0] < track.range_high_m for real, track in found])
        > 0.7
    )
    assert (
        np.nanmedian(
            [np.linalg.norm(xyz(track.velocity) - real.velocity_mps[0]) for real, track in found]
        )
        < 0.8
    )

    real, track = next(pair for pair in reversed(found) if pair[1].reliable)
    on_earth = ORIGIN.to_local(
        np.array([track.latitude_deg, track.longitude_deg, track.altitude_m])
    )
    assert on_earth == pytest.approx(xyz(track.position), abs=0.3)
    miss = on_earth - real.position_m[0]
    assert miss @ np.linalg.solve(np.reshape(track.position_covariance, (3, 3)), miss) < 16
    last = heard.messages["tracked_ranges"][-1]
    assert (last.header.frame_id, last.height_datum) == ("map", "WGS 84 ellipsoid")
    for topic, messages in heard.messages.items():
        assert stamp_ns(last) in map(stamp_ns, messages), topic
    for name, (log, status) in heard.endings.items():
        assert (status, "Traceback" in log) == (0, False), (
            f"{name} must stop cleanly on SIGINT: {log}"
        )


def test_without_a_mount_a_node_tracks_and_says_why_it_cannot_range(flight):
    heard = fly(flight, ("pipeline",), ["--no-mount", "--best-effort-images"])
    tracks = [track for message in heard.messages["tracked_ranges"][3:] for track in message.tracks]
    assert len(tracks) > 50
    assert all(
        t.flags & TrackedRange.NO_MOUNT and np.isnan(t.range_m) and not t.reliable for t in tracks
    )
    assert heard.endings["pipeline"][0].count("No camera mount") == 1


def test_the_mount_can_come_from_a_parameter_and_a_dead_node_is_flagged(flight):
    heard = fly(
        flight,
        FOUR,
        ["--no-mount"],
        ["-p", "mount_down_deg:=42"],
        midway=lambda nodes: nodes["terrain"].kill(),
    )
    messages = heard.messages["tracked_ranges"]
    assert any(track.reliable for track in messages[28].tracks)
    assert messages[-1].tracks and messages[-1].flags == TrackedRange.LATE
    assert all(np.isnan(track.range_m) and not track.reliable for track in messages[-1].tracks)


@pytest.mark.parametrize(
    "parameter, cause",
    [
        ("navigaton:=rtk", "Did you mean navigation"),
        ("min_score:=7", "from 0 to 1"),
        ("model:=absent.onnx", "absent.onnx"),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(parameter, cause):
    done = subprocess.run(
        [executable("pipeline"), "--ros-args", "-p", parameter],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
