"""The share of a live camera's frames that the nodes answer, and their delay.

scripts/with-ros scripts/on-loopback python benchmarks/ros_rate.py [--width 1280] [--fps 10]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "ros"))
from ros_session import FOUR, fly, write_flight

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--width", type=int, default=1280)
parser.add_argument("--fps", type=float, default=10.0)
parser.add_argument("--preset", default="accurate")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    flight = write_flight(Path(folder), 10.0, arguments.width, arguments.fps)
    for names in (("pipeline",), FOUR):
        heard = fly(
            flight,
            names,
            node_options=["-p", f"preset:={arguments.preset}"],
            topics=["tracked_ranges"],
        )
        median, worst = 1000 * np.quantile(heard.delays_s, (0.5, 0.99))
        count = f"{len(heard.delays_s)} of {len(flight.footage.shots)} frames"
        print(
            f"{' + '.join(names)}: {count}, delay median {median:.0f} ms, 99th percentile "
            f"{worst:.0f} ms"
        )
