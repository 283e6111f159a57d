"""The share of a live camera's frames that the nodes answer, and their delay.

    scripts/with-ros scripts/on-loopback python benchmarks/ros_rate.py [--width 1280] [--fps 10]

With --minutes it flies to and fro for that long, and prints the memory and delay of each minute.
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
from ros_session import SHARE, film, opened, planned, write_flight


def resident_mb(process, which="VmRSS"):
    return (
        int(Path(f"/proc/{process.pid}/status").read_text().split(f"{which}:")[1].split()[0])
        * 1.024e-3
    )


def delays(seconds):
    median, worst = 1000 * np.quantile(seconds, (0.5, 0.99))
    return f"{len(seconds)} frames, delay median {median:.0f} ms, 99th percentile {worst:.0f} ms"


def measure(flight, four, preset, minutes):
    with opened() as ros:
        ros.listen("tracked_ranges")
        start = time.monotonic()
        ros.start(planned(four_nodes=four, preset=preset))
        ready_s = time.monotonic() - start
        nodes = dict(ros.processes)
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(SHARE / "config/large_images.xml")
        ros.fly(flight, *["--endless"] * bool(minutes), subscribers=1 + four)
        start = time.monotonic()
        for minute in range(1, minutes + 1):
            ros.until(lambda end=start + 60 * minute: time.monotonic() > end, 90)
            memory = ", ".join(f"{name} {resident_mb(each):.1f} MB" for name, each in nodes.items())
            print(f"minute {minute}: {delays(ros.delays_s)}; {memory}", flush=True)
            ros.delays_s.clear()
            ros.heard.clear()
            gc.collect()
        if not minutes:
            ros.until(lambda: ros.processes["aircraft"].poll() is not None)
            print(
                f"{' + '.join(nodes)}: of {len(flight.footage.shots)}, {delays(ros.delays_s)}; "
                f"at most {sum(resident_mb(each, 'VmHWM') for each in nodes.values()):.0f} MB; "
                f"ready in {ready_s:.1f} s; "
                f"{np.mean([len(each.tracks) for each in ros.heard['tracked_ranges']]):.0f} tracks"
            )
        ros.finish(None)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--width", type=int, default=1280)
parser.add_argument("--fps", type=float, default=10.0)
parser.add_argument("--preset", default="accurate")
parser.add_argument("--objects", type=int, default=22)
parser.add_argument("--minutes", type=int, default=0)
parser.add_argument("--four-nodes", action="store_true", help="with --minutes")
given = parser.parse_args()
gc.disable()  # its pauses in this listener would count as delay
with tempfile.TemporaryDirectory() as folder:
    flown = write_flight(
        Path(folder, "bag"), film(10.0, given.width, given.fps, objects=given.objects)
    )
    for as_four in [given.four_nodes] if given.minutes else (False, True):
        measure(flown, as_four, given.preset, given.minutes)
