"""What the nodes do and say when an input, or one of them, fails."""

import sys
import warnings
from pathlib import Path

import numpy as np
from aerial_track_range.msg import TrackedRange
from diagnostic_msgs.msg import DiagnosticStatus
from flights import records_of, without
from ros_session import command_line, film, planned, write_flight

from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.launch_plan import FOUR

ODOMETRY = "/mavros/local_position/odom"


def ranging(message):
    return sum(track.reliable for track in message.tracks) >= 2


def recovered(message):
    return not message.flags and ranging(message)


def test_a_misspelt_topic_and_a_missing_mount_are_named(ros, flight, tmp_path):
    """The camera is best effort, too."""
    records = without(records_of(flight.footage, flight.footage.sensed("typical")), "tf_static")
    ros.listen("tracked_ranges", "/diagnostics")
    ros.start(
        planned() + planned(namespace="typo", odom="/mavros/local_postion/odom", image="/nothing")
    )
    ros.fly(write_flight(tmp_path / "bag", flight.footage, records), "--best-effort-images")
    said = ros.diagnosis("/typo/pipeline", lambda each: ODOMETRY in each["message"])
    assert said["level"] == DiagnosticStatus.ERROR
    assert "odom (/mavros/local_postion/odom) is silent: nothing publishes it" in said["message"]
    assert (
        "image (/nothing) is silent" in said["message"] and "/camera/image_raw" in said["message"]
    )
    assert (
        "mount is unknown"
        in ros.diagnosis(": /pipeline", lambda d: "mount" in d["message"])["message"]
    )
    ros.finish()
    stamps = {
        word: float(line.split("] [")[1])
        for line in ros.log("typo/pipeline").splitlines()
        for word in ("Ready.", "local_postion")
        if word in line
    }
    assert stamps["local_postion"] - stamps["Ready."] < 5
    tracks = [track for message in ros.heard["tracked_ranges"][3:] for track in message.tracks]
    assert len(tracks) > 50
    assert all(t.flags & TrackedRange.NO_MOUNT and np.isnan(t.range_m) for t in tracks)
    assert ros.log("pipeline").count("No camera mount") == 1


def test_a_slow_detector_drops_frames_and_counts_them(ros, tmp_path):
    flight = write_flight(tmp_path / "bag", film(1.0, 480, 30.0))
    (process,) = planned()
    ros.listen("tracked_ranges", "/diagnostics")
    program = [sys.executable, str(Path(__file__).with_name("slow_pipeline.py"))]
    ros.run("slow", program + command_line(process)[1:])
    flight = ros.fly(flight, "--endless")
    ros.until(lambda: len(ros.heard["tracked_ranges"]) > 16)
    dropped = int(ros.diagnosis("pipeline")["dropped"])
    results = ros.heard["tracked_ranges"]
    sent = (stamp_ns(results[-1]) - stamp_ns(results[0])) / 1e9 * 30
    assert all(map(flight.shot, results)), "each carries its image's stamp"
    assert 0.75 * (sent - len(results)) < dropped < sent
    # With a queue, the delay would by now be most of the time flown.
    assert np.median(ros.delays_s[-5:]) < sent / 30 / 4


def test_each_node_may_die_and_odometry_may_pause(ros, tmp_path):
    flight = write_flight(tmp_path / "bag", film(32.0, 640, 5.0, objects=90, speed_mps=5.0))
    ros.listen("tracked_ranges", "/diagnostics")
    ros.start(planned(four_nodes=True))
    flight, heard = ros.fly(flight, "--endless", subscribers=2), ros.heard["tracked_ranges"]
    ros.next("tracked_ranges", ranging)

    def outage(flag, seconds):
        first = ros.next("tracked_ranges", lambda each: each.flags & flag)
        ros.next("tracked_ranges", lambda each: stamp_ns(each) - stamp_ns(first) >= seconds * 1e9)
        since = [each for each in heard if stamp_ns(each) >= stamp_ns(first)]
        assert all(each.flags & flag and not any(t.reliable for t in each.tracks) for each in since)

    for name in FOUR:
        ros.processes[name].kill()
        if name != "ranger":
            outage(TrackedRange.LATE, 0.4)
        ros.restart(name)
        try:
            ros.next("tracked_ranges", recovered, patience_s=12)
        except AssertionError:
            # Only where the process was never connected to its peers, and they say so.
            said = " ".join(each.status[0].message for each in ros.heard["/diagnostics"][-8:])
            assert "has stopped" in said or "is silent" in said
            warnings.warn(f"The restarted {name} was not connected: {said}", stacklevel=1)
            ros.processes[name].terminate()
            ros.restart(name)
            ros.next("tracked_ranges", recovered)
    ros.toggle(ODOMETRY)
    outage(TrackedRange.NO_NAVIGATION, 4.4)
    assert "odom (/mavros/local_position/odom) has stopped" in ros.diagnosis("terrain")["message"]
    ros.toggle(ODOMETRY)
    ros.next("tracked_ranges", ranging)
    ros.finish(None)
    # On a slow machine the flight turns back, at once and with its clock offset mirrored, as no
    # aircraft can. So only the way out is scored.
    outward = [m for m in heard if stamp_ns(m) - flight.first_ns - flight.shift_ns < 31e9]
    trusted = [(r, t) for r, t in flight.against_truth(outward, 0) if t and t.reliable]
    assert len(trusted) > 30
    assert (
        np.mean([abs(track.range_m / real.range_m[0] - 1) > 0.1 for real, track in trusted]) < 0.01
    )
