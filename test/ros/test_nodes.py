"""The nodes' inputs, outputs and services, between real processes."""

import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
from aerial_track_range.msg import TrackedRange
from aerial_track_range.srv import RangePixel, SetLock
from aircraft_records import gimbal_records, on_a_gimbal
from flights import on_topic, records_of, without
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from ros_session import KINDS, SHARE, boxes_of, executable, film, planned, write_flight
from std_srvs.srv import Trigger

from aerial_track_range.geometry.boxes import centres
from aerial_track_range.navigation.fields import stamp_ns, xyz
from aerial_track_range.simulation import bag

LAYOUTS = pytest.mark.parametrize("four", [True, False], ids=["four nodes", "pipeline"])
TOPICS = ("tracked_ranges", "detections", "tracks", "tracks_3d", "terrain", "terrain_points")


def ranging(message):
    return sum(track.reliable for track in message.tracks) >= 3


@LAYOUTS
def test_mavros_and_a_camera_give_correct_ranges_on_every_topic(ros, flight, four):
    ros.listen(*TOPICS, "/diagnostics")
    ros.start(planned(four_nodes=four, params_file=SHARE / "config" / "params.yaml"))
    flight = ros.fly(flight, subscribers=1 + four)
    health = ros.diagnosis(
        "terrain" if four else "pipeline", lambda d: int(d.get("landmarks", 0)) > 100
    )
    assert health["attitude_from"] == "imu" and abs(float(health["clock_offset_s"])) < 0.1
    assert {"rate_hz", "delay_ms", "dropped", "odom_hz", "scale_sigma"} <= set(health)
    ros.listen("markers")
    ros.finish()

    pairs = list(flight.against_truth(ros.heard["tracked_ranges"]))
    found = [(real, track) for real, track in pairs if track]
    assert len(found) > max(100, 0.75 * len(pairs))
    errors = np.array([abs(track.range_m / real.range_m[0] - 1) for real, track in found])
    reliable = np.array([track.reliable for _, track in found])
    assert np.median(errors) < 0.03 and reliable.mean() > 0.7
    assert np.mean(errors[reliable] > 0.1) < 0.01
    assert np.mean([t.range_low_m < real.range_m[0] < t.range_high_m for real, t in found]) > 0.8
    misses = [np.linalg.norm(xyz(track.velocity) - real.velocity_mps[0]) for real, track in found]
    assert np.nanmedian(misses) < 0.8

    last = ros.heard["tracked_ranges"][-1]
    for topic in TOPICS:
        assert stamp_ns(last) == stamp_ns(ros.heard[topic][-1]), topic
    placed = {track.id: track for track in last.tracks if np.isfinite(track.position.x)}
    for each in ros.heard["tracks_3d"][-1].detections:
        assert xyz(each.bbox.center.position)[:2] == pytest.approx(
            xyz(placed[int(each.id)].position)[:2]
        )
        assert (len(each.results) == 1) == placed[int(each.id)].reliable
    spheres = [m for m in ros.heard["markers"][-1].markers if m.ns == "uncertainty"]
    assert {marker.id for marker in spheres} == set(placed)
    for marker in spheres:
        variance = np.trace(placed[marker.id].position_covariance.reshape(3, 3))
        assert (xyz(marker.scale) ** 2).sum() == pytest.approx(25 * variance)
    x, y, z, _ = np.frombuffer(ros.heard["terrain_points"][-1].data, "<f4").reshape(-1, 4).T
    assert (
        np.median(abs(z - flight.footage.world.ground.height(x.astype(float), y.astype(float)))) < 5
    )


@LAYOUTS
def test_the_services_and_the_overlay(ros, flight, four):
    ros.listen("tracked_ranges", "lock", "lock_pose", "/diagnostics")
    ros.start(planned(four_nodes=four))
    follower = "tracker" if four else "pipeline"
    assert "No image" in ros.call(RangePixel, "range_pixel", u=1.0, v=1.0).message
    assert "No image" in ros.call(SetLock, "set_lock", id=1).message
    flight = ros.fly(flight, "--endless", subscribers=1 + four)
    latest = ros.next("tracked_ranges", ranging)

    answer = ros.call(RangePixel, "range_pixel", u=480.0, v=400.0)
    world = flight.footage.world
    position_m, attitude = world.path.camera_pose(flight.shot(answer).time_s)
    ray = world.camera.rays(np.array([[480.0, 400.0]])) @ attitude.T
    true_m = world.ground.meet(position_m, ray)[0] * np.linalg.norm(ray)
    assert answer.success and answer.range.range_m == pytest.approx(true_m, rel=0.08)
    outside = ros.call(RangePixel, "range_pixel", u=-5.0, v=400.0)
    assert not (outside.success or outside.range.reliable) and "not_in_view" in outside.message

    def middlemost():
        tracks = [
            t
            for t in ros.next("tracked_ranges", ranging).tracks
            if t.reliable and t.class_id != "person"
        ]
        return min(tracks, key=lambda t: np.linalg.norm(centres(boxes_of([t])) - (480, 200)))

    for way in ("id", "pixel", "box"):
        chosen = middlemost()
        box = boxes_of([chosen])[0]
        request = {"id": chosen.id, "pixel": centres(box).tolist(), "box": box.tolist()}
        answer = ros.call(SetLock, "set_lock", **{way: request[way]})
        assert (answer.success, answer.id) == (True, chosen.id), answer.message
        lock = ros.next("lock", lambda each: each.state == "locked")
        assert (lock.id, lock.picked_by) == (chosen.id, "operator")
        pose = ros.next("lock_pose").pose.pose
        assert np.linalg.norm(xyz(pose.position) - xyz(chosen.position)) < 10
        assert ros.call(Trigger, "clear_lock").success
        ros.next("lock", lambda each: each.state == "idle")
    assert "one of" in ros.call(SetLock, "set_lock", id=1, pixel=[1.0, 1.0]).message

    assert float(ros.diagnosis(follower)["overlay_hz"]) == 0, "it is not drawn for nobody"
    ros.listen("overlay", "overlay/compressed")
    raw, jpeg = ros.next("overlay"), ros.next("overlay/compressed")
    green = (np.reshape(raw.data, (raw.height, raw.width, 3)) == (90, 220, 70)).all(axis=2)
    assert green.sum() > 500 and cv2.imdecode(np.array(jpeg.data), 1).shape == (540, 960, 3)

    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return ros.call(SetParameters, f"{follower}/set_parameters", parameters=parameters).results[
            0
        ]

    (about,) = ros.call(
        DescribeParameters, f"{follower}/describe_parameters", names=["track_score"]
    ).descriptors
    assert about.description and about.floating_point_range[0].to_value == 1
    for name, value in (
        ("track_score", 7.0),
        ("track_score", "high"),
        ("preset", "realtime"),
        ("trak", 1),
    ):
        refusal = change(name, value)
        assert not refusal.successful and name in refusal.reason
    assert change("auto_lock", True).successful
    ros.next("lock", lambda each: each.picked_by == "automatic")

    assert change("track_score", 1).successful and change("auto_lock", False).successful
    assert ros.call(Trigger, "reset").success
    latest = ros.next("tracked_ranges", lambda each: each.flags & TrackedRange.SHORT_BASELINE)
    assert not latest.tracks and not ros.next("tracked_ranges").tracks
    assert change("track_score", 0.4).successful
    assert min(track.id for track in ros.next("tracked_ranges", ranging).tracks) < 5
    ros.finish(None)


def test_a_brisk_camera_gets_a_range_for_every_frame_though_few_are_searched(ros, tmp_path):
    flight = write_flight(tmp_path / "bag", film(3.5, 640, 30.0))
    ros.listen("tracked_ranges", "detections")
    ros.start(planned(preset="realtime"))
    flight = ros.fly(flight)
    ros.finish()
    heard = ros.heard["tracked_ranges"]
    assert len(heard) > 60 and abs(len(ros.heard["detections"]) - len(heard)) < 10
    errors = [
        abs(track.range_m / real.range_m[0] - 1)
        for real, track in flight.against_truth(heard)
        if track and track.reliable
    ]
    assert (
        len(errors) > 100 and np.median(errors) < 0.04 and np.mean(np.greater(errors, 0.1)) < 0.02
    )


def test_compressed_images_pose_stamped_and_another_nodes_boxes(ros, flight, tmp_path):
    """With no TF and no camera_info, and with COCO's numbers for classes."""
    from aerial_track_range.nodes.box_messages import detections_message
    from aerial_track_range.nodes.make import message_type

    records = without(
        without(records_of(flight.footage, flight.footage.sensed("typical")), "tf_static"), "info"
    )
    records = [
        (
            ns,
            "/mavros/local_position/pose",
            bag.message("geometry_msgs/PoseStamped", m.header, m.pose.pose),
        )
        if topic.endswith("odom")
        else (ns, topic, m)
        for ns, topic, m in records
    ]
    flight = write_flight(tmp_path / "bag", flight.footage, records)
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    model_classes: [coco]\n")
    given = {
        "odom": "/mavros/local_position/pose",
        "detections": "/yolo",
        "params_file": tmp_path / "p.yaml",
    }
    ros.listen("tracked_ranges")
    boxes = ros.node.create_publisher(message_type(KINDS["detections"]), "/yolo", 10)
    ros.start(planned(mount_down_deg=42, field_of_view_deg=70, **given))

    def detect(image):
        found = flight.shot(image).detections
        numbers = np.where(found.classes == "person", "0", "2")
        boxes.publish(detections_message(image.header, replace(found, classes=numbers)))

    flight = ros.fly(flight, "--compressed")
    ros.node.create_subscription(
        message_type(KINDS["compressed"]), "/camera/image_raw/compressed", detect, 10
    )
    ros.finish()
    found = [pair for pair in flight.against_truth(ros.heard["tracked_ranges"], 3) if pair[1]]
    assert {track.class_id for _, track in found} == {"person", "car"} and len(found) > 150
    assert np.median([abs(track.range_m / real.range_m[0] - 1) for real, track in found]) < 0.04


def test_gimbal_flags_and_datums(ros, tmp_path):
    """Heading 90 with the gimbal 45 to the right, told in four ways to four nodes. The odometry's
    origin is 30 m from where the fixes were worked out."""
    footage = film(
        3.0, 640, 4.0, heading_deg=135.0, manoeuvre="still", terrain="level", height_m=20.0
    )
    sensed = footage.sensed("exact")
    cameras = on_a_gimbal(sensed)
    records = without(records_of(footage, sensed), "tf_static")
    for message in on_topic(records, "odom"):
        message.pose.pose.position.x += 30
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    ground_up_m: 0.0\n")
    plans, every = [], (0, 16, 32, 64)
    for flags in every:
        records += gimbal_records(sensed, cameras, flags, f"/mavros/gimbal{flags}")
        ros.listen(f"/uav{flags}/tracked_ranges")
        given = {
            "namespace": f"uav{flags}",
            "gimbal": f"/mavros/gimbal{flags}",
            "preset": "realtime",
        }
        plans += planned(navigation="rtk", params_file=tmp_path / "p.yaml", **given)
    ros.start(plans)
    flight = ros.fly(write_flight(tmp_path / "bag", footage, records), subscribers=4)
    ros.finish()
    for flags in every:
        messages = ros.heard[f"/uav{flags}/tracked_ranges"]
        found = [pair for pair in flight.against_truth(messages, 1) if pair[1]]
        true_m = np.array([real.position_m[0] for real, _ in found])
        local_m = np.array([xyz(track.position) for _, track in found]) - (30, 0, 0)
        geodetic = np.array([(t.latitude_deg, t.longitude_deg, t.altitude_m) for _, t in found])
        assert len(found) > 10 and np.median(np.linalg.norm(local_m - true_m, axis=1)) < 1
        assert bag.ORIGIN.to_local(geodetic) == pytest.approx(local_m, abs=0.1)
        assert np.median(geodetic[:, 2]) == pytest.approx(535, abs=1)
        assert (messages[-1].header.frame_id, messages[-1].height_datum) == (
            "map",
            "WGS 84 ellipsoid",
        )


@pytest.mark.parametrize(
    "parameter, cause",
    [
        ("navigaton:=rtk", "Did you mean navigation"),
        ("min_score:=7", "from 0 to 1"),
        ("model:=absent.onnx", "absent.onnx"),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(parameter, cause):
    line = [executable("pipeline"), "--ros-args", "-p", parameter]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert cause in done.stderr and "Traceback" not in done.stderr
