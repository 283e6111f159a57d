"""Starts what a launch file would, and a stand-in aircraft, as processes, and listens to them."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import rclpy
from aircraft_records import with_imu
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from flights import records_of

from aerial_track_range.geometry.boxes import from_centres, iou
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.launch_arguments import arguments
from aerial_track_range.nodes.launch_plan import plan
from aerial_track_range.nodes.make import message_type
from aerial_track_range.simulation.bag import write_bag
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import DEMO

SHARE = Path(get_package_share_directory("aerial_track_range"))
KINDS = {
    "tracked_ranges": "aerial_track_range/TrackedRangeArray",
    "detections": "vision_msgs/Detection2DArray",
    "tracks": "vision_msgs/Detection2DArray",
    "tracks_3d": "vision_msgs/Detection3DArray",
    "terrain": "aerial_track_range/TerrainState",
    "terrain_points": "sensor_msgs/PointCloud2",
    "markers": "visualization_msgs/MarkerArray",
    "lock": "aerial_track_range/LockState",
    "landing_zone": "aerial_track_range/LandingZone",
    "raw": "mavros_msgs/LandingTarget",
    "lock_pose": "geometry_msgs/PoseWithCovarianceStamped",
    "overlay": "sensor_msgs/Image",
    "compressed": "sensor_msgs/CompressedImage",
    "diagnostics": "diagnostic_msgs/DiagnosticArray",
}


@dataclass
class Flight:
    """`shift_ns` is what the aircraft that plays it adds to its stamps."""

    bag: Path
    footage: Footage
    first_ns: int
    shift_ns: int = 0

    def shot(self, message):
        """The one that a message is of, also where the flight goes to and fro."""
        shots = self.footage.shots
        index = (stamp_ns(message) - self.first_ns - self.shift_ns) / 1e9
        index *= self.footage.world.scenario.fps
        assert abs(index - round(index)) < 1e-3, "outputs carry the image's stamp"
        return (shots + shots[::-1])[round(index) % (2 * len(shots))]

    def against_truth(self, messages, from_s=2.0):
        """Each true object with the track on it, or None."""
        for message in messages:
            shot, boxes = self.shot(message), boxes_of(message.tracks)
            for row, fit in enumerate(iou(shot.objects.boxes[:, None], boxes)):
                if shot.time_s >= from_s:
                    track = message.tracks[fit.argmax()] if fit.max(initial=0) > 0.4 else None
                    yield shot.objects[np.array([row])], track


def boxes_of(items):
    boxes = [each.bbox for each in items]
    shapes = [(b.center.position.x, b.center.position.y, b.size_x, b.size_y) for b in boxes]
    return from_centres(*np.hsplit(np.reshape(shapes, (-1, 4)), 2))


def film(seconds, width=960, fps=10.0, **more):
    return Footage(
        replace(DEMO, width=width, height=width * 9 // 16, fps=fps, seconds=seconds, **more)
    )


def write_flight(bag, footage, records=None):
    """By default as MAVROS tells it: the odometry's attitude is one IMU sample old."""
    sensed = footage.sensed("typical")
    write_bag(bag, records or with_imu(records_of(footage, sensed), 1))
    first_ns = (
        min(ns for ns, topic, _ in records or [] if "image" in topic)
        if records
        else sensed.image_stamp_ns(0)
    )
    return Flight(bag, footage, first_ns)


def executable(name, package="aerial_track_range"):
    return str(Path(get_package_prefix(package), "lib", package, name))


def planned(name="range", **given):
    defaults = {key: default for key, (default, _) in arguments(name).items()}
    assert set(given) <= set(defaults)
    return plan(name, defaults | {key: str(value) for key, value in given.items()}, SHARE)


def command_line(process):
    """As launch_ros makes it."""
    line = [executable(process.executable, process.package), *process.arguments, "--ros-args"]
    line += ["-r", f"__ns:=/{process.namespace}"]
    for each in process.parameters:
        line += [w for k, v in each.items() for w in ("-p", f"{k}:={json.dumps(v)}")]
    return line + [word for pair in process.remappings for word in ("-r", ":=".join(pair))]


class Session:
    """`heard` has the messages of each topic, and `delays_s` those of each range message."""

    def __init__(self, stack):
        self._stack, self.node = stack, rclpy.create_node("listener")
        stack.callback(self.node.destroy_node)
        self._folder = stack.enter_context(tempfile.TemporaryDirectory())
        self.heard, self.delays_s = defaultdict(list), []
        self.processes, self._logs, self._plans = {}, {}, {}

    def listen(self, *topics):
        for topic in topics:
            kind = message_type(KINDS[topic.rpartition("/")[2]])
            self.node.create_subscription(kind, topic, partial(self._keep, topic), 200)

    def _keep(self, topic, message):
        self.heard[topic].append(message)
        if topic == "tracked_ranges":
            self.delays_s.append((time.time_ns() - stamp_ns(message)) / 1e9)

    def run(self, name, line, environment=None):
        self._logs[name] = Path(self._folder, name.replace("/", "_"))
        log = self._stack.enter_context(self._logs[name].open("w"))
        more = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "text": True}
        process = subprocess.Popen(line, env=os.environ | (environment or {}), **more)
        self.processes[name] = self._stack.enter_context(process)
        self._stack.callback(process.kill)

    def start(self, processes):
        names = [f"{each.namespace}/{each.executable}".lstrip("/") for each in processes]
        for name, each in zip(names, processes, strict=True):
            self._plans[name] = each
            self.run(name, command_line(each), each.additional_env)
        self.until(lambda: all(name == "replay" or "Ready." in self.log(name) for name in names))

    def restart(self, name):
        self.start([self._plans[name]])

    def fly(self, flight, *options, subscribers=1):
        """Returns, as soon as the aircraft plays, the flight with its stamps."""
        program = str(Path(__file__).with_name("aircraft.py"))
        self.run("aircraft", [sys.executable, program, flight.bag, str(subscribers), *options])
        self.until(lambda: "shift " in self.log("aircraft"))
        return replace(flight, shift_ns=int(self.log("aircraft").split("shift ")[1].split()[0]))

    def toggle(self, topic):
        print(topic, file=self.processes["aircraft"].stdin, flush=True)

    def finish(self, player="aircraft"):
        """Waits for the flight's end, and checks that every node stops cleanly on SIGINT."""
        if player:
            self.until(lambda: self.processes[player].poll() is not None)
            assert self.processes[player].returncode == 0, self.log(player)
        for name in self._plans:
            self.processes[name].send_signal(signal.SIGINT)
        for name in self._plans:
            assert self.processes[name].wait(30) == 0, self.log(name)
            assert "Traceback" not in self.log(name), self.log(name)

    def log(self, name):
        return self._logs[name].read_text()

    def until(self, condition, patience_s=30):
        deadline = time.monotonic() + patience_s
        while not (result := condition()):
            crashed = any((each.poll() or 0) > 0 for each in self.processes.values())
            assert time.monotonic() < deadline and not crashed, "\n".join(map(self.log, self._logs))
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return result

    def next(self, topic, condition=bool, patience_s=30):
        """The first message from now on that meets the condition."""
        start = len(self.heard[topic])
        return self.until(
            lambda: next(filter(condition, self.heard[topic][start:]), None), patience_s
        )

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def diagnosis(self, name, condition=bool):
        """The node's next status that meets the condition, as a dictionary."""

        def of(message):
            (status,) = message.status
            values = {each.key: each.value for each in status.values}
            return values | {"name": status.name, "message": status.message, "level": status.level}

        return of(
            self.next("/diagnostics", lambda m: of(m)["name"].endswith(name) and condition(of(m)))
        )


@contextmanager
def opened():
    with ExitStack() as stack:
        rclpy.init()
        stack.callback(rclpy.shutdown)
        yield Session(stack)
