"""Image encodings and slow gimbals, live."""

import time
from array import array
from unittest import mock

import numpy as np
import pytest
from mavros_msgs.msg import GimbalDeviceAttitudeStatus
from moving_gimbal import filmed, with_gimbal
from raw_images import PICTURE, raw_image
from ros_session import planned, write_flight
from sensor_msgs.msg import Image

from aerial_track_range.common.flags import Flag
from aerial_track_range.navigation.fields import xyz
from aerial_track_range.nodes.image_input import ImageInput


@pytest.mark.parametrize(
    ("encoding", "how"),
    [
        ("nv21", {}),
        ("nv12", {"padding": 8}),
        ("bgr8", {"padding": 2}),
        ("bayer_rggb16", {"bits": 10}),
        ("yuv422_yuy2", {}),
    ],
)
def test_a_node_decodes_what_a_bag_does(encoding, how):
    raw = raw_image(encoding, **how)
    fields = {name: getattr(raw, name) for name in ("height", "width", "encoding", "step")}
    message = Image(data=array("B", raw.data.tobytes()), **fields)
    frame = ImageInput(mock.MagicMock(), print).frame(message)
    assert frame and np.abs(frame.image.astype(int) - PICTURE)[1:-1, 1:-1].max() <= 5


def test_every_frame_has_a_pose_with_a_slow_gimbal_on_its_own_clock(ros, tmp_path):
    """The stand-in aircraft stamps all that it sends by one clock, so the gimbal is played here."""
    footage = filmed("nods")
    records = with_gimbal(footage)
    told = next(message.q for _, topic, message in records if "gimbal" in topic)
    status = GimbalDeviceAttitudeStatus(flags=32)
    status.q.x, status.q.y, status.q.z, status.q.w = told.x, told.y, told.z, told.w
    gimbal = ros.node.create_publisher(GimbalDeviceAttitudeStatus, "/gimbal", 10)
    ros.listen("tracked_ranges")
    ros.start(planned(gimbal="/gimbal", preset="realtime"))
    others = [record for record in records if "gimbal" not in record[1]]
    flight = ros.fly(write_flight(tmp_path / "bag", footage, others))
    # The nod is at rest on each whole second of the video, where every sample is the same.
    due_ns = flight.first_ns + flight.shift_ns
    for second in range(7):
        ros.until(lambda s=second: time.time_ns() > due_ns + s * 10**9)
        status.header.stamp.sec = 500 + second
        gimbal.publish(status)
    ros.finish()
    messages = [each for each in ros.heard["tracked_ranges"] if flight.shot(each).time_s > 0.5]
    missing = Flag.NO_NAVIGATION | Flag.NO_MOUNT
    assert len(messages) > 10
    assert not any(track.flags & missing for each in messages for track in each.tracks)
    found = [(real, track) for real, track in flight.against_truth(messages, 3) if track]
    errors = [abs(track.range_m / real.range_m[0] - 1) for real, track in found if track.reliable]
    assert len(errors) > 0.3 * len(found) > 0 and np.mean(np.greater(errors, 0.1)) < 0.01
    apart_m = [np.linalg.norm(xyz(track.position) - real.position_m[0]) for real, track in found]
    assert np.median(apart_m) < 5
