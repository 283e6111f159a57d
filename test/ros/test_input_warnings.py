"""Warnings about inputs that do flow, but badly. A node in this process is handed its messages, so
that nothing depends on timing."""

import array

import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, NavSatFix

from aerial_track_range.nodes.detector import DetectorNode
from aerial_track_range.nodes.pipeline import PipelineNode


@pytest.fixture
def started(ros):
    nodes = []

    def start(kind):
        nodes.append(kind())
        nodes[-1].worker.stop()
        return nodes[-1]

    yield start
    for node in nodes:
        node.destroy_node()


def hand(node, topic, message, times=1):
    (subscription,) = (each for each in node.subscriptions if each.topic_name == topic)
    for _ in range(times):
        subscription.callback(message)


def warnings_of(node):
    """Of one diagnostics period."""
    return " ".join(text for check in node.health.warnings for _, text in check())


@pytest.mark.parametrize("kind", [PipelineNode, DetectorNode])
@pytest.mark.parametrize(
    "height, arriving, warned",
    [
        (1080, [11] * 6, True),
        (1080, [1] * 6, True),
        (1080, [0] * 6, True),
        (1080, [0, 0, 3, 15, 14, 16, 15], False),
        (64, [5] * 6, False),
    ],
    ids=["a quarter lost", "nearly all lost", "all lost", "a late start", "small and throttled"],
)
def test_images_lost_from_a_15_hz_camera_are_named(ros, started, kind, height, arriving, warned):
    node = started(kind)
    node.create_publisher(Image, "image", 1)
    ros.until(lambda: node.count_publishers("image"))
    for timer in node.timers:
        timer.callback()
    image, said = Image(data=array.array("B", bytes(height * height * 16 // 3))), ""
    for count in arriving:
        hand(node, "/camera_info", CameraInfo(), 15)
        hand(node, "/image", image, count)
        said += warnings_of(node)
    assert ("of the camera's last 45 images" in said and "large_images.xml" in said) == warned


@pytest.mark.parametrize(
    "rate_hz, arriving, slow", [(30, [2, 3, 55, 30], False), (4, [4] * 3, True)]
)
def test_odometry_is_slow_by_its_stamps_however_it_arrives(started, rate_hz, arriving, slow):
    node, stamp_ns, said = started(PipelineNode), 10**9, ""
    for count in arriving:
        for _ in range(count):
            odometry, stamp_ns = Odometry(), stamp_ns + 10**9 // rate_hz
            odometry.header.stamp.sec, odometry.header.stamp.nanosec = divmod(stamp_ns, 10**9)
            hand(node, "/odom", odometry)
        said += warnings_of(node)
    assert ("Odometry is slow" in said) == slow


@pytest.mark.parametrize(
    "status, latitude, warned", [(-1, 47.0, True), (-1, 0.0, False), (0, 47.0, False)]
)
def test_a_position_marked_no_fix_names_the_missing_message(started, status, latitude, warned):
    node, fix = started(PipelineNode), NavSatFix(latitude=latitude)
    fix.status.status = status
    hand(node, "/fix", fix)
    assert ("GPS_RAW_INT" in warnings_of(node)) == warned
