"""The rate at which the nodes answer a live camera, their delay, memory and time to start.

    scripts/with-ros scripts/on-loopback python benchmarks/ros_rate.py --preset realtime

A stand-in aircraft flies to and fro, and publishes raw images with config/large_images.xml.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("test", "test/ros")]
from ros_session import KINDS, SHARE, film, opened, planned, write_flight

from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.make import message_type

LAYOUTS = {"pipeline": "pipeline", "four": "detector,tracker,terrain,ranger", "landing": "landing"}


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1.024e-3


def measure(flight, layout, preset, seconds, rounds):
    heard, topic = [], "landing_zone" if layout == "landing" else "tracked_ranges"

    def hear(message):
        heard.append(
            ((time.time_ns() - stamp_ns(message)) / 1e6, len(getattr(message, "tracks", ())))
        )

    with opened() as ros:
        ros.node.create_subscription(message_type(KINDS[topic]), topic, hear, 200)
        start = time.monotonic()
        ros.start(planned(stages=LAYOUTS[layout], preset=preset))
        ready_s, nodes = time.monotonic() - start, list(ros.processes.values())
        ros.fly(flight, "--endless", subscribers=1 + (layout == "four"))
        heard.clear()
        ros.until(lambda: heard)
        for _ in range(rounds):
            end = time.monotonic() + seconds
            ros.until(lambda end=end: time.monotonic() > end, seconds + 30)
            delays_ms, tracks = np.transpose(heard)
            print(
                f"{layout}, {preset}: {len(heard) / seconds:.1f} Hz, "
                f"delay {np.median(delays_ms):.0f} / {np.quantile(delays_ms, 0.99):.0f} ms, "
                f"{sum(map(peak_mb, nodes)):.0f} MB, "
                f"ready in {ready_s:.1f} s, {tracks.mean():.0f} tracks",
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
given = parser.parse_args()
os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(SHARE / "config" / "large_images.xml")
with tempfile.TemporaryDirectory() as folder:
    scene = {"objects": given.objects, "height_m": given.height_m}
    flown = write_flight(Path(folder, "bag"), film(given.leg_s, given.width, given.fps, **scene))
    gc.freeze()  # its pauses in this listener would count as delay
    for layout in given.nodes:
        for preset in given.preset:
            measure(flown, layout, preset, given.seconds, given.rounds)
