"""Bags with bad messages, and with the quirks of Humble, MAVROS and ArduPilot."""

import json
import struct

import numpy as np
import pytest
from flights import on_topic
from small_bags import (
    FRAMES,
    STAMPS_NS,
    STORAGES,
    frames_of,
    gimbal_message,
    readings_of,
    small_records,
    without_definitions,
    write_small,
)

from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.readings import (
    BodyPose,
    Fix,
    GimbalAttitude,
    Mount,
    RangefinderReturn,
)
from aerial_track_range.simulation import bag


def halving(topic, index):
    return lambda t, ns, data: (
        data[: len(data) // 2] if (t, ns) == (topic, STAMPS_NS[index]) else data
    )


@pytest.mark.parametrize("storage", STORAGES)
def test_a_corrupt_fix_costs_only_itself(tmp_path, storage):
    frames, recording = frames_of(write_small(tmp_path, storage, spoil=halving("/fix", 2))[0])
    assert len(frames) == FRAMES and len(readings_of(frames, Fix)) == FRAMES - 1
    assert recording.skipped == {"fix messages": 1}


@pytest.mark.parametrize(
    ("topic", "skipped", "complete"),
    [("/fix", {"fix messages": 1}, True), ("/camera/image", {"frames": 1}, False)],
)
def test_a_run_is_complete_only_if_every_frame_was_read(
    tmp_path, command, topic, skipped, complete
):
    path, _ = write_small(tmp_path, "mcap", spoil=halving(topic, 2))
    (boxes := tmp_path / "boxes.csv").write_text(
        "frame,x1,y1,x2,y2,score,class\n1,5,5,20,20,1,car\n"
    )
    command("run", path, "--out", tmp_path / "out", "--detections", boxes, "--no-video")
    record = json.loads((tmp_path / "out" / "run.json").read_text())
    assert (record["frames"], record["complete"]) == (FRAMES - (not complete), complete)
    assert record["skipped"] == skipped


def test_a_corrupt_image_leaves_the_others_their_numbers(tmp_path):
    frames, _ = frames_of(write_small(tmp_path, "db3", spoil=halving("/camera/image", 2))[0])
    assert [frame.number for frame in frames] == [1, 2, *range(4, FRAMES + 1)]


def test_values_that_cannot_be_true_are_skipped_and_counted(tmp_path):
    records = small_records()
    on_topic(records, "odom")[5].pose.pose.position.x = 1e300
    on_topic(records, "odom")[6].pose.pose.orientation.w = np.inf
    on_topic(records, "fix")[7].latitude = 4.2e6
    on_topic(records, "camera_info")[8].height = 7
    on_topic(records, "camera_info")[9].k[2] = np.nan
    frames, recording = frames_of(write_small(tmp_path, "mcap", records)[0])
    assert [n for n, frame in enumerate(frames) if frame.sensors.camera is None] == [8, 9]
    assert len(frames) == FRAMES and len(readings_of(frames, BodyPose)) == FRAMES - 2
    assert recording.skipped == {
        "odometry messages": 2,
        "fix messages": 1,
        "camera_info messages": 2,
    }


def test_the_chunks_after_a_damaged_one_are_read(tmp_path):
    path, file = write_small(tmp_path, "ros1 lz4")
    data = file.read_bytes()
    second = data.index(magic := b"\x04\x22\x4d\x18", data.index(magic) + 1)
    file.write_bytes(data[:second] + bytes(4) + data[second + 4 :])
    frames, recording = frames_of(path)
    assert frames[-1].stamp_ns == STAMPS_NS[-1]
    assert 0 < recording.skipped["frames"] == FRAMES - len(frames) < 5


@pytest.mark.parametrize("storage", ["mcap", "db3"])
def test_a_bag_is_short_of_frames_only_if_its_storage_is(tmp_path, storage):
    path, file = write_small(tmp_path, storage)
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    frames, recording = frames_of(path)
    assert 0 < len(frames) == FRAMES - recording.skipped["frames"] < FRAMES
    (path / "metadata.yaml").unlink()
    assert frames_of(path)[1].skipped["frames"] == 1
    file.write_bytes(whole)
    frames, recording = frames_of(path)
    assert len(frames) == FRAMES and not recording.skipped


@pytest.mark.parametrize("undefined", ["%", "mavros_msgs%"])
@pytest.mark.parametrize("closed", [True, False])
def test_mavros_gimbal_is_read_without_its_definition(tmp_path, undefined, closed):
    records = small_records() + [(ns, "/mavros/gimbal", gimbal_message(ns)) for ns in STAMPS_NS]
    path, file = write_small(tmp_path, "db3", records)
    without_definitions(file, undefined)
    if not closed:
        (path / "metadata.yaml").unlink()
    frames, recording = frames_of(path)
    assert len(frames) == len(readings_of(frames, GimbalAttitude)) == FRAMES
    assert not recording.skipped


def ranges(frame="lidar"):
    return [
        (
            ns,
            "/mavros/lidar",
            bag.message("sensor_msgs/Range", bag.header(ns, frame), 1, 0, 0.1, 99, 30),
        )
        for ns in STAMPS_NS
    ]


def test_a_range_with_jazzys_variance_is_read_without_its_definition(tmp_path):
    def with_variance(topic, _, data):
        return data + struct.pack("<f", 0.01) * (topic == "/mavros/lidar")

    path, file = write_small(tmp_path, "db3", small_records() + ranges(), with_variance)
    without_definitions(file)
    assert len(readings_of(frames_of(path)[0], RangefinderReturn)) == FRAMES


@pytest.mark.parametrize("storage", ["mcap", "db3", "ros1"])
def test_empty_topics_are_ignored(tmp_path, storage):
    empty = [(f"/mavros/sonar_{n}", "sensor_msgs/msg/Range") for n in range(3)]
    empty += [("/mavros/image", "sensor_msgs/msg/Image")]
    empty += [("/mavros/local_position/odom", "nav_msgs/msg/Odometry")]
    frames, _ = frames_of(
        write_small(tmp_path, storage, small_records() + ranges(), empty=empty)[0]
    )
    assert (
        len(frames)
        == len(readings_of(frames, RangefinderReturn))
        == len(readings_of(frames, BodyPose))
        == FRAMES
    )


@pytest.mark.parametrize(
    ("topic", "pitch_deg", "echoes"),
    [("/tf", 270, FRAMES), ("/tf", 90, FRAMES), ("/tf_static", 90, FRAMES), ("/tf_static", 270, 0)],
    ids=["MAVROS's PITCH_270", "down on tf", "down on tf_static", "really up"],
)
def test_a_rangefinders_echo_is_below_the_aircraft(tmp_path, topic, pitch_deg, echoes):
    records = small_records()
    for ns in STAMPS_NS:
        turn = rotations.exp(np.radians([0, pitch_deg, 0]))
        placed = bag.mount_transform(ns, Mount(turn, np.array([0, 0, -0.1])))
        placed.transforms[0].child_frame_id = "lidar"
        records.append((ns, topic, placed))
    frames, _ = frames_of(write_small(tmp_path, "mcap", records + ranges())[0])
    points_m = np.reshape(
        [echo.point_m for echo in readings_of(frames, RangefinderReturn)], (-1, 3)
    )
    assert len(points_m) == echoes and np.allclose(points_m, (0, 0, -30.1))


@pytest.mark.parametrize(("told", "world"), [("base_link", "map"), ("odom", "odom")])
def test_a_pose_that_names_the_body_as_its_world_is_in_map(tmp_path, told, world):
    """ArduPilot's /ap/pose/filtered does."""
    records = [
        (
            ns,
            "/ap/pose/filtered",
            bag.message("geometry_msgs/PoseStamped", bag.header(ns, told), m.pose.pose),
        )
        if topic == "/odom"
        else (ns, topic, m)
        for ns, topic, m in small_records()
    ]
    frames, _ = frames_of(write_small(tmp_path, "mcap", records)[0])
    assert {frame.sensors.world_frame for frame in frames} == {world}
