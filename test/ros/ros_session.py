"""Starts the installed nodes and a stand-in aircraft as processes, and listens to the result."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import rclpy
from aerial_track_range.msg import TerrainState, TrackedRangeArray
from ament_index_python.packages import get_package_prefix
from vision_msgs.msg import Detection2DArray

from aerial_track_range.geometry.boxes import from_centres, overlap
from aerial_track_range.recordings.fields import stamp_ns
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import DEMO, Scenario

FOUR = ("detector", "tracker", "terrain", "ranger")
REMAPS = {
    "image": "/camera/image_raw",
    "camera_info": "/camera/camera_info",
    "odom": "/mavros/local_position/odom",
    "fix": "/mavros/global_position/global",
}
OUTPUTS = {
    "tracked_ranges": TrackedRangeArray,
    "detections": Detection2DArray,
    "tracks": Detection2DArray,
    "terrain": TerrainState,
}


@dataclass
class Flight:
    folder: Path
    footage: Footage


def write_flight(folder, seconds, width=1280, fps=10.0):
    size = {"width": width, "height": width * 9 // 16, "fps": fps, "seconds": seconds}
    footage = Footage(Scenario(**vars(DEMO) | size))
    footage.write(folder, "typical")
    return Flight(folder, footage)


def executable(name):
    return str(Path(get_package_prefix("aerial_track_range"), "lib", "aerial_track_range", name))


@dataclass
class Heard:
    """Messages by topic, the delay of each range message, and each node's status and log."""

    messages: dict
    delays_s: list = field(default_factory=list)
    shift_ns: int = 0
    endings: dict = field(default_factory=dict)

    def against_truth(self, flight, from_s=2.0):
        """Each true object with the track on it, or None, in the frames that were processed."""
        first_ns = flight.footage.sensed("typical").image_stamp_ns(0) + self.shift_ns
        for message in self.messages["tracked_ranges"]:
            index = (stamp_ns(message) - first_ns) / 1e9 * flight.footage.world.scenario.fps
            assert abs(index - round(index)) < 1e-3, "outputs carry the image's stamp"
            shot = flight.footage.shots[round(index)]
            if shot.time_s >= from_s and message.tracks:
                boxes = [track.bbox for track in message.tracks]
                middles = np.array([(b.center.position.x, b.center.position.y) for b in boxes])
                fit = overlap(
                    shot.objects.boxes[:, None],
                    from_centres(middles, np.array([(b.size_x, b.size_y) for b in boxes])),
                )
                for row, own in enumerate(fit):
                    yield (
                        shot.objects[np.array([row])],
                        message.tracks[own.argmax()] if own.max() > 0.4 else None,
                    )


@contextmanager
def started(command):
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def listener():
    rclpy.init()
    node = rclpy.create_node("listener")
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def spin_until(node, condition, patience_s=90):
    deadline = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        rclpy.spin_once(node, timeout_sec=0.05)


def fly(flight, names, aircraft_options=(), node_options=(), topics=tuple(OUTPUTS), midway=None):
    """`midway` gets the processes by name once 30 results are in."""
    remaps = [word for name, topic in REMAPS.items() for word in ("-r", f"{name}:={topic}")]
    heard = Heard({topic: [] for topic in topics})

    def keep(topic, message):
        heard.messages[topic].append(message)
        if topic == "tracked_ranges":
            heard.delays_s.append((time.time_ns() - stamp_ns(message)) / 1e9)

    with ExitStack() as stack:
        node = stack.enter_context(listener())
        for topic in topics:
            node.create_subscription(OUTPUTS[topic], topic, partial(keep, topic), 100)
        nodes = {
            name: stack.enter_context(
                started([executable(name), "--ros-args", *remaps, *node_options])
            )
            for name in names
        }
        spin_until(node, lambda: all(map(node.count_publishers, OUTPUTS)))
        player = [
            sys.executable,
            str(Path(__file__).with_name("aircraft.py")),
            str(flight.folder / "bag"),
        ]
        aircraft = stack.enter_context(
            started([*player, "2" if len(names) > 1 else "1", *aircraft_options])
        )
        if midway:
            spin_until(
                node,
                lambda: len(heard.messages["tracked_ranges"]) >= 30 or aircraft.poll() is not None,
            )
            midway(nodes)
        spin_until(node, lambda: aircraft.poll() is not None)
        said = aircraft.stdout.read()
        assert aircraft.returncode == 0, said
        heard.shift_ns = int(next(line for line in said.splitlines() if line.isdigit()))
        for process in nodes.values():
            process.send_signal(signal.SIGINT)
        heard.endings = {
            name: (process.communicate(timeout=30)[0], process.returncode)
            for name, process in nodes.items()
        }
    return heard
