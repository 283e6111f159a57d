"""Other ways in which an aircraft gives its pose, mount and calibration, and the results bag."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from aircraft_records import gimbal_records, on_a_gimbal, with_imu
from flights import column, fly, footage, on_topic, read_rows, records_of, without
from rosbags.highlevel import AnyReader

from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.readings import Mount
from aerial_track_range.simulation import bag
from aerial_track_range.writers.bag import DEFINITIONS


def still():
    film = footage(heading_deg=135.0, manoeuvre="still", terrain="level", seconds=1.0)
    return film, film.sensed("exact")


def test_pose_stamped_serves_as_odometry_and_a_field_of_view_as_calibration(tmp_path):
    film = footage(seconds=4.0)
    records = []
    for ns, topic, message in without(records_of(film, film.sensed("typical")), "camera_info"):
        if topic.endswith("odom"):
            topic = "/mavros/local_position/pose"
            message = bag.message("geometry_msgs/PoseStamped", message.header, message.pose.pose)
        records.append((ns, topic, message))
    outcome = fly(tmp_path, film, records=records, field_of_view_deg=70.0)
    assert np.median(outcome.compared("objects").error) < 0.04
    assert outcome.wrong_but_reliable() < 0.005


@pytest.mark.parametrize("imu", ["the autopilot's", "another"])
def test_the_imu_replaces_a_stale_attitude_only_if_it_is_the_same_one(tmp_path, imu):
    film = footage(manoeuvre="turn", seconds=3.0)
    plain = fly(tmp_path / "a", film).rows("tracks")
    records = with_imu(records_of(film, film.sensed("typical")), 5 * (imu != "another"))
    if imu == "another":
        for message in on_topic(records, "imu/data"):
            message.orientation = bag.message("geometry_msgs/Quaternion", 0.5, 0.5, 0.5, 0.5)
    rows = fly(tmp_path / "b", film, records=records).rows("tracks")
    for axis in ("east_m", "north_m"):
        assert np.nanmedian(abs(column(rows, axis) - column(plain, axis))) < 0.01


def test_a_stabilised_mount_ignores_the_bodys_tilt(tmp_path):
    film, sensed = still()
    rigid = fly(tmp_path / "rigid", film, sensed, ground_up_m=0.0).position_errors_m(0)
    sensed.world_from_body[:] = sensed.world_from_body @ rotations.exp(np.radians([0, -25, 0]))
    records = without(records_of(film, sensed), "tf_static")
    fixed, held = (
        fly(
            tmp_path / str(each),
            film,
            None,
            records,
            ground_up_m=0.0,
            mount_down_deg=45.0,
            mount_stabilised=each,
        )
        for each in (False, True)
    )
    # The rendered camera sways by a degree or two, as a stabilised one would not.
    assert np.median(held.position_errors_m(0)) < np.median(rigid) + 3
    assert np.nanmedian(fixed.position_errors_m(0)) > 20


def test_a_joint_on_tf_is_followed(tmp_path):
    film, sensed = still()
    cameras = on_a_gimbal(sensed) @ rotations.BODY_FROM_OPTICAL
    swings = rotations.exp(np.outer(sensed.times_s, (0.1, 0.1, 0.6)))
    sensed.world_from_body[:] = swings
    records = without(records_of(film, sensed), "tf_static")
    for pose, swing, camera in zip(sensed.poses(), swings, cameras, strict=True):
        joint = bag.mount_transform(pose.stamp_ns, Mount(swing.T @ camera, np.zeros(3)))
        records.append((pose.stamp_ns, "/tf", joint))
    outcome = fly(tmp_path, film, records=records, ground_up_m=0.0, navigation="rtk")
    assert np.median(outcome.position_errors_m(0.3)) < 1


def test_a_gimbal_may_switch_between_following_and_locking_its_yaw(tmp_path):
    film = footage(heading_deg=135.0)
    sensed = film.sensed("typical")
    cameras = on_a_gimbal(sensed)
    records = without(records_of(film, sensed), "tf_static")
    records += gimbal_records(sensed, cameras, 32)[:130] + gimbal_records(sensed, cameras, 64)[130:]
    outcome = fly(tmp_path, film, records=records)
    assert outcome.wrong_but_reliable() < 0.005
    assert outcome.compared("objects", 5.5).reliable.mean() > 0.5
    assert np.median(outcome.position_errors_m(5.5)) < 6


def test_results_are_written_as_a_bag_that_describes_itself(tmp_path, command):
    film = footage(seconds=3.0)
    film.write(tmp_path / "flight", "typical")
    given = ("--detections", tmp_path / "flight" / "detections.csv", "--no-video", "--overwrite")
    for _ in range(2):
        command("run", tmp_path / "flight" / "bag", "--out", tmp_path / "out", "--bag", *given)
    with AnyReader([tmp_path / "out" / "results_bag"]) as reader:
        messages = [reader.deserialize(data, each.msgtype) for each, _, data in reader.messages()]
    arrays = [message for message in messages if hasattr(message, "tracks")]
    ranges = [track.range_m for message in arrays for track in message.tracks]
    assert len(arrays) == json.loads((tmp_path / "out" / "run.json").read_text())["frames"]
    rows = read_rows(tmp_path / "out" / "tracks.csv")
    assert ranges == pytest.approx(column(rows, "range_m"), abs=1e-3, nan_ok=True)
    cloud = next(message for message in reversed(messages) if hasattr(message, "fields"))
    x, y, z, _ = cloud.data.view(np.float32).reshape(-1, 4).T.astype(float)
    assert cloud.header.frame_id == "map" and len(z) > 100
    assert np.median(abs(z - film.world.ground.height(x, y))) < 5


def test_the_bags_definitions_are_those_of_the_messages():
    references = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "references.py"))
    assert DEFINITIONS.read_text() == references["definitions"]()
