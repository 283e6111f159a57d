"""The rate at which the nodes answer a live camera, their delay, memory and time to start.

    scripts/with-ros scripts/on-loopback python benchmarks/ros_rate.py --preset realtime

A stand-in aircraft flies to and fro, and publishes raw images with config/large_images.xml.
For the landing node it descends onto a pad with its own shadow in view, and climbs again.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("test", "test/ros")]
from ros_session import KINDS, SHARE, Flight, film, opened, planned, write_flight

from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.make import message_type
from aerial_track_range.simulation import bag
from aerial_track_range.simulation.landing_site import Descent, Site
from aerial_track_range.simulation.noise import random_field

LAYOUTS = {"pipeline": "pipeline", "four": "detector,tracker,terrain,ranger", "landing": "landing"}


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1.024e-3


def processor_s(processes):
    fields = (Path(f"/proc/{each.pid}/stat").read_text().split()[13:15] for each in processes)
    return sum(int(user) + int(system) for user, system in fields) / os.sysconf("SC_CLK_TCK")


def descent(path, given):
    size, navigation = (given.width, given.width * 9 // 16), not given.no_navigation
    scene = {"pad": "h_ring", "own_shadow": True, "navigation": navigation}
    site = Site(4, size=size, fps=round(given.fps), seconds=given.leg_s, **scene)
    lawn = random_field(np.random.default_rng(0), 640, 40, 2)[..., None] * 8 + (70, 135, 110)
    records, start_ns = [], 10**9
    for shot in Descent(site, lawn.astype(np.uint8)).shots():
        frame, sensors = shot.frame, shot.frame.sensors
        jpeg, now_ns = cv2.imencode(".jpg", frame.image)[1].ravel(), start_ns + frame.stamp_ns
        image = bag.message(
            "sensor_msgs/CompressedImage", bag.header(now_ns, bag.CAMERA_FRAME), "jpeg", jpeg
        )
        records.append((now_ns, "/camera/image/compressed", image))
        if navigation:
            records.append((now_ns, "/camera/camera_info", bag.camera_info(now_ns, sensors.camera)))
        for pose in sensors.readings:
            odometry = bag.odometry(replace(pose, stamp_ns=start_ns + pose.stamp_ns), np.zeros(3))
            records.append((start_ns + pose.stamp_ns, "/mavros/local_position/odom", odometry))
    if navigation:
        records.append((start_ns // 2, "/tf_static", bag.mount_transform(0, sensors.mount)))
    bag.write_bag(path, records)
    return Flight(path, None, start_ns)


def measure(flight, layout, preset, seconds, rounds):
    heard, topic = [], "landing_zone" if layout == "landing" else "tracked_ranges"

    def hear(message):
        count = message.zone == "clear" if layout == "landing" else len(message.tracks)
        heard.append(((time.time_ns() - stamp_ns(message)) / 1e6, count))

    with opened() as ros:
        ros.node.create_subscription(message_type(KINDS[topic]), topic, hear, 200)
        start = time.monotonic()
        ros.start(planned(stages=LAYOUTS[layout], preset=preset))
        ready_s, nodes = time.monotonic() - start, list(ros.processes.values())
        ros.fly(flight, "--endless", subscribers=1 + (layout == "four"))
        heard.clear()
        ros.until(lambda: len(heard) > 5)
        heard.clear()
        for _ in range(rounds):
            end, used_s = time.monotonic() + seconds, processor_s(nodes)
            ros.until(lambda end=end: time.monotonic() > end, seconds + 30)
            delays_ms, counts = np.transpose(heard)
            each_ms = (processor_s(nodes) - used_s) / len(heard) * 1000
            count = (
                f"{counts.mean():.0%} clear"
                if layout == "landing"
                else f"{counts.mean():.0f} tracks"
            )
            print(
                f"{layout}, {preset}: {len(heard) / seconds:.1f} Hz, "
                f"delay {np.median(delays_ms):.0f} / {np.quantile(delays_ms, 0.99):.0f} ms, "
                f"{sum(map(peak_mb, nodes)):.0f} MB, "
                f"ready in {ready_s:.1f} s, {each_ms:.0f} ms of processor time each, {count}",
                flush=True,
            )
            heard.clear()
        ros.finish(None)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--nodes", nargs="+", choices=LAYOUTS, default=["pipeline"])
parser.add_argument("--preset", nargs="+", default=["accurate"])
parser.add_argument("--width", type=int, default=1920)
parser.add_argument("--fps", type=float, default=30.0)
parser.add_argument("--objects", type=int, default=55)
parser.add_argument("--height-m", type=float, default=28.0)
parser.add_argument("--leg-s", type=float, default=10.0, help="until the flight turns back")
parser.add_argument("--seconds", type=float, default=30.0, help="of each round")
parser.add_argument("--rounds", type=int, default=1)
parser.add_argument("--no-navigation", action="store_true", help="for the landing node")
given = parser.parse_args()
os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(SHARE / "config" / "large_images.xml")
with tempfile.TemporaryDirectory() as folder:
    scene = {"objects": given.objects, "height_m": given.height_m}
    flights = {}
    if "landing" in given.nodes:
        flights["landing"] = descent(Path(folder, "descent"), given)
    if others := set(given.nodes) - {"landing"}:
        footage = film(given.leg_s, given.width, given.fps, **scene)
        flights |= dict.fromkeys(others, write_flight(Path(folder, "bag"), footage))
    gc.freeze()  # its pauses in this listener would count as delay
    for layout in given.nodes:
        for preset in given.preset:
            measure(flights[layout], layout, preset, given.seconds, given.rounds)
