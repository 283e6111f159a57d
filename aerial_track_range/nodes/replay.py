"""Plays a ROS 2 or ROS 1 bag, or the simulated demo flight, without rosbag2."""

import argparse
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from rosbags.typesys import Stores, get_typestore
from rosgraph_msgs.msg import Clock

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.nodes.make import message_type
from aerial_track_range.readers.bags.files import BagFile, bag_reader
from aerial_track_range.readers.bags.topics import ROLES
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import DEMO

_CLOCK_STEP_NS = NS // 100
_SETTLING_S = 2.0


class Player:
    """Everything is published reliably, which suits any subscriber."""

    def __init__(self, node: Any, path: Path, clock: bool) -> None:
        self._path = path
        self._clock = node.create_publisher(Clock, "/clock", 10) if clock else None
        self._publishers: dict[str, Any] = {}
        if not (bag := BagFile(path)).whole:
            raise InputError(
                f"{path} must be repaired before it is replayed; `run` reads it as it is."
            )
        kinds = {topic: kind for topic, kind in bag.types.items() if topic != "/clock"}
        for topic, kind in kinds.items():
            qos = QoSProfile(depth=100 if kind not in ROLES["image"] else 10)
            if topic.endswith("tf_static"):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            try:
                self._publishers[topic] = node.create_publisher(message_type(kind), topic, qos)
            except (ImportError, AttributeError):
                node.get_logger().warning(f"{topic} is left out, since {kind} is not installed.")
        self._images = [p for t, p in self._publishers.items() if kinds[t] in ROLES["image"]]

    def wait_for_subscribers(self, seconds: float) -> None:
        """Until the images have a subscriber, and no new one has come for a moment."""
        deadline, settled = time.monotonic() + seconds, 0.0
        counts: list[int] = []
        while time.monotonic() < deadline:
            before, counts = counts, [p.get_subscription_count() for p in self._publishers.values()]
            if counts != before:
                settled = time.monotonic() + _SETTLING_S
            if time.monotonic() > settled and any(p.get_subscription_count() for p in self._images):
                return
            time.sleep(0.05)

    def play(self, rate: float) -> None:
        with bag_reader(self._path) as reader:
            wanted = [each for each in reader.connections if each.topic in self._publishers]
            # ROS 1 data are converted by ROS 2's definitions, or else by the bag's own.
            store, own = get_typestore(Stores.ROS2_HUMBLE), reader.typestore.fielddefs
            store.register({kind: own[kind] for kind in own if kind not in store.fielddefs})
            started, ticked_ns = time.monotonic(), 0
            for connection, recorded_ns, data in reader.messages(wanted):
                due = started + (recorded_ns - reader.start_time) / NS / rate
                time.sleep(max(due - time.monotonic(), 0))
                if self._clock and recorded_ns - ticked_ns >= _CLOCK_STEP_NS:
                    tick, ticked_ns = Clock(), recorded_ns
                    tick.clock.sec, tick.clock.nanosec = divmod(recorded_ns, NS)
                    self._clock.publish(tick)
                if not reader.is2:
                    data = bytes(store.ros1_to_cdr(data, connection.msgtype))
                self._publishers[connection.topic].publish(bytes(data))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("replay", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("bag", nargs="?", type=Path)
    source.add_argument("--demo", action="store_true", help="render a flight and play that")
    parser.add_argument("--rate", type=float, default=1.0, help="1 is as recorded")
    parser.add_argument("--loop", action="store_true")
    parser.add_argument("--clock", action="store_true", help="publish /clock")
    parser.add_argument(
        "--wait", type=float, default=15.0, help="the most seconds to wait for an image subscriber"
    )
    arguments = parser.parse_args(remove_ros_args()[1:])
    if not arguments.rate > 0:
        parser.error("--rate must be above 0")
    return arguments


def main() -> None:
    arguments = _arguments()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("replay")
    try:
        with tempfile.TemporaryDirectory() as folder:
            if arguments.demo:
                node.get_logger().info("Rendering the flight.")
                Footage(DEMO).write(Path(folder), "typical")
            player = Player(node, arguments.bag or Path(folder, "bag"), arguments.clock)
            player.wait_for_subscribers(arguments.wait)
            player.play(arguments.rate)
            while arguments.loop:
                player.play(arguments.rate)
            time.sleep(0.5)  # for the last messages to leave
    except KeyboardInterrupt:
        pass
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        node.destroy_node()
        rclpy.shutdown()
