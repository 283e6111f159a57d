"""The launch files' plans, and replaying bags. `launch` itself is not among the ROS 2 wheels."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from aerial_track_range.msg import TrackedRangeArray
from rclpy.serialization import deserialize_message
from ros_session import KINDS, SHARE, boxes_of, executable, planned
from rosbags.convert import convert
from rosbags.highlevel import AnyReader

from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.boxes import iou
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.settings import RULES, Settings


@pytest.mark.parametrize(
    "path", sorted((SHARE / "launch").glob("*.launch.py")), ids=lambda p: p.name
)
@pytest.mark.parametrize("four", [True, False])
def test_each_executable_and_parameter_that_a_launch_file_names_exists(path, four, flight):
    (name,) = re.findall(r'actions\("(\w+)"', path.read_text())
    assert path.name == f"{name}.launch.py"
    settings = {"navigation": "rtk", "mount_down_deg": 45, "mount_stabilised": True}
    given = {"bag": flight.bag} if name == "replay" else {}
    *ours, rviz = planned(name, four_nodes=four, rviz=True, landing=True, **settings, **given)
    assert Path(rviz.arguments[-1]).is_file()
    for process in ours:
        assert os.access(executable(process.executable), os.X_OK)
        assert Path(process.additional_env["FASTRTPS_DEFAULT_PROFILES_FILE"]).is_file()
        for values in process.parameters:
            assert set(settings) <= set(values) <= {*RULES, "use_sim_time"}


def test_rviz_shows_topics_that_exist():
    displays = yaml.safe_load((SHARE / "config" / "range.rviz").read_text())
    displays = displays["Visualization Manager"]["Displays"]
    for display in (each for each in displays if "Topic" in each):
        kind = KINDS[display["Topic"]["Value"]].split("/")[1]
        assert kind.startswith(display["Class"].split("/")[1])


@pytest.mark.parametrize(
    "name, given, cause",
    [
        ("range", {"mount_down_deg": "down"}, "must be a number"),
        ("range", {"mount_down_deg": 500}, "from -90 to 180"),
        ("range", {"pad_marker_id": 1.5}, "must be a whole number"),
        ("range", {"mount_offset_m": "[1, 2]"}, "needs three numbers"),
        ("range", {"stages": "detector,rangr"}, "rangr"),
        ("replay", {}, "bag:=PATH"),
        ("replay", {"bag": "absent"}, "absent cannot be read"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_starts(name, given, cause):
    with pytest.raises(InputError, match=cause):
        planned(name, **given)


def differences(ours, theirs):
    """Relative, between the ranges of the same box at the same stamp."""
    by_stamp, found = {stamp_ns(message): message.tracks for message in theirs}, []
    for message in ours:
        others = by_stamp[stamp_ns(message)]
        fits = iou(boxes_of(message.tracks)[:, None], boxes_of(others))
        found += [
            abs(track.range_m / others[fit.argmax()].range_m - 1) if fit.max(initial=0) > 0.8 else 1
            for track, fit in zip(message.tracks, fits, strict=True)
        ]
    return np.array(found)


@pytest.fixture(scope="module")
def offline(flight, tmp_path_factory):
    """What `run` gives, read back from its bag by rclpy."""
    out = tmp_path_factory.mktemp("offline")
    run(Job(flight.bag, out, video=False, bag=True), Settings())
    with AnyReader([out / "results_bag"]) as reader:
        wanted = [each for each in reader.connections if each.topic == "/tracked_ranges"]
        return [
            deserialize_message(bytes(d), TrackedRangeArray) for *_, d in reader.messages(wanted)
        ]


@pytest.mark.parametrize("four", [True, False], ids=["four nodes", "pipeline, looping"])
def test_a_replayed_bag_gives_the_ranges_that_run_does(ros, flight, offline, four):
    ros.listen("tracked_ranges", "/diagnostics")
    *nodes, player = planned("replay", bag=flight.bag, rate=0.5, four_nodes=four, loop=not four)
    ros.start(nodes)
    ros.start([player])
    heard, count = ros.heard["tracked_ranges"], len(offline)
    delay_ms = ros.diagnosis("ranger" if four else "pipeline", lambda each: "delay_ms" in each)[
        "delay_ms"
    ]
    assert abs(float(delay_ms)) < 10_000, "the nodes follow /clock"
    ros.until(lambda: [*map(stamp_ns, heard)].count(stamp_ns(offline[-1])) == 2 - four)
    ros.finish("replay" if four else None)
    end = [*map(stamp_ns, heard)].index(stamp_ns(offline[-1])) + 1
    for one_pass in [heard[:end], heard[end:]][: 2 - four]:
        assert len(one_pass) >= 0.9 * count
        apart = np.nanmedian(differences(one_pass, offline))
        print(f"{len(one_pass)} of {count} frames, median difference {apart:.3%}")
        # A frame that a loaded machine drops changes the keyframes, and with them every range.
        assert apart < (0.005 if len(one_pass) >= count else 0.02)


def test_replay_plays_a_ros_1_bag_and_refuses_what_is_no_bag(ros, flight, tmp_path):
    convert(
        [flight.bag], tmp_path / "old.bag", "sqlite3", 8, None, "file", None, None, [], [], [], []
    )
    ros.listen("/camera/image/compressed")
    ros.run("replay", [executable("replay"), tmp_path / "old.bag", "--rate", "4"])
    ros.finish("replay")
    images = ros.heard["/camera/image/compressed"]
    assert [bytes(each.data) for each in images] == [
        s.image.tobytes() for s in flight.footage.shots
    ]
    done = subprocess.run([executable("replay"), __file__], capture_output=True, text=True)
    assert done.returncode == 2 and "cannot be read as a bag" in done.stderr
