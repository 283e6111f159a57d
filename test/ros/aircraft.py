"""Stands in for a camera driver and MAVROS: plays a simulated bag live, with their QoS.

It waits for its subscribers, prints the offset that it adds to every stamp, and plays. A line on
standard input names a topic to silence, or to let through again.
"""

import argparse
import itertools
import os
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from cv_bridge import CvBridge
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader

from aerial_track_range.nodes.make import message_type

RAW = "/camera/image_raw"


def load(bag, raw):
    with AnyReader([bag]) as reader:
        for connection, recorded_ns, data in reader.messages():
            message = deserialize_message(bytes(data), message_type(connection.msgtype))
            if not connection.topic.endswith("compressed"):
                yield recorded_ns, connection.topic, message
            elif raw:
                image = cv2.imdecode(np.frombuffer(message.data, np.uint8), cv2.IMREAD_COLOR)
                decoded = CvBridge().cv2_to_imgmsg(image, "bgr8")
                decoded.header = message.header
                yield recorded_ns, RAW, decoded
            else:
                yield recorded_ns, f"{RAW}/compressed", message


def qos_of(topic, best_effort_images):
    if topic == "/tf_static":
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    if topic.startswith(RAW) and best_effort_images:
        return qos_profile_sensor_data
    return qos_profile_sensor_data if topic.startswith("/mavros") and "gimbal" not in topic else 10


def to_and_fro(records):
    """The flight, then the same backwards, and so on, with time going on."""
    times = [ns for ns, topic, _ in records if topic.startswith(RAW)]
    half_step = (times[1] - times[0]) // 2
    start, end = times[0] - half_step, times[-1] + half_step
    leg = [record for record in records if start <= record[0] < end]
    yield from (record for record in records if record[0] < start)
    for turn in itertools.count(0, 2 * (end - start)):
        yield from ((ns + turn, *rest) for ns, *rest in leg)
        yield from ((2 * end - ns + turn, *rest) for ns, *rest in reversed(leg))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("image_subscribers", type=int)
    for switch in ("--best-effort-images", "--compressed", "--endless"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("--delay", type=float, default=0.0, help="seconds from stamp to sending")
    given = parser.parse_args()
    if given.best_effort_images:
        profile = Path(__file__).parents[2] / "config" / "large_images.xml"
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    rclpy.init()
    node, records = rclpy.create_node("aircraft"), list(load(given.bag, not given.compressed))
    publishers = {
        topic: node.create_publisher(kind, topic, qos_of(topic, given.best_effort_images))
        for topic, kind in {topic: type(message) for _, topic, message in records}.items()
    }
    camera = next(publisher for topic, publisher in publishers.items() if topic.startswith(RAW))
    while camera.get_subscription_count() < given.image_subscribers:
        time.sleep(0.05)
    time.sleep(1)  # for the nodes to match their subscriptions to these publishers

    silenced = set()

    def listen():
        for line in sys.stdin:
            silenced.symmetric_difference_update({line.strip()})

    threading.Thread(target=listen, daemon=True).start()
    start_ns = time.time_ns() - records[0][0]
    shift_ns = start_ns - round(given.delay * 1e9)
    print(f"shift {shift_ns}", flush=True)
    for recorded_ns, topic, message in to_and_fro(records) if given.endless else records:
        if hasattr(message, "header"):
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(recorded_ns + shift_ns, 10**9)
        time.sleep(max(0, recorded_ns + start_ns - time.time_ns()) / 1e9)
        if topic not in silenced:
            publishers[topic].publish(message)
    time.sleep(1)
    os._exit(0)  # the listening thread holds standard input


if __name__ == "__main__":
    main()
