"""Stands in for a camera driver and MAVROS: plays a simulated bag live, with raw images.

    python aircraft.py BAG IMAGE_SUBSCRIBERS [--best-effort-images] [--no-mount]

It waits for its subscribers, prints the offset that it adds to every stamp, and plays.
"""

import os
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from cv_bridge import CvBridge
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import CameraInfo, CompressedImage, NavSatFix
from tf2_msgs.msg import TFMessage

READ_AS = {
    "/camera/image/compressed": CompressedImage,
    "/camera/camera_info": CameraInfo,
    "/mavros/local_position/odom": Odometry,
    "/mavros/global_position/global": NavSatFix,
    "/tf_static": TFMessage,
}


def load(bag):
    with AnyReader([bag]) as reader:
        for connection, recorded_ns, data in reader.messages():
            topic, message = (
                connection.topic,
                deserialize_message(bytes(data), READ_AS[connection.topic]),
            )
            if isinstance(message, CompressedImage):
                image = cv2.imdecode(np.frombuffer(message.data, np.uint8), cv2.IMREAD_COLOR)
                raw = CvBridge().cv2_to_imgmsg(image, "bgr8")
                raw.header = message.header
                topic, message = "/camera/image_raw", raw
            yield recorded_ns, topic, message


def main(bag, image_subscribers, *options):
    if "--best-effort-images" in options:
        profile = Path(__file__).parents[2] / "config" / "large_images.xml"
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    rclpy.init()
    node = rclpy.create_node("aircraft")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    qos = {
        "/tf_static": latched,
        "/camera/image_raw": qos_profile_sensor_data if "--best-effort-images" in options else 5,
    }
    records = [r for r in load(Path(bag)) if not ("--no-mount" in options and r[1] == "/tf_static")]
    kinds = {topic: type(message) for _, topic, message in records}
    publishers = {
        t: node.create_publisher(kind, t, qos.get(t, qos_profile_sensor_data))
        for t, kind in kinds.items()
    }
    wanted = dict.fromkeys(publishers, 1) | {"/camera/image_raw": int(image_subscribers)}
    deadline = time.monotonic() + 60
    while any(
        publishers[topic].get_subscription_count() < count for topic, count in wanted.items()
    ):
        assert time.monotonic() < deadline, "the nodes never subscribed"
        time.sleep(0.05)

    shift_ns = time.time_ns() - records[0][0]
    print(shift_ns, flush=True)
    for recorded_ns, topic, message in records:
        if hasattr(message, "header"):
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(
                recorded_ns + shift_ns, 10**9
            )
        time.sleep(max(0, recorded_ns + shift_ns - time.time_ns()) / 1e9)
        publishers[topic].publish(message)
    time.sleep(1)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
