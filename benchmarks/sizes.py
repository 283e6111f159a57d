"""Each command's time and peak memory, as a process of its own, on small and large inputs.

    python benchmarks/sizes.py WORK [WORD]    with WORD, only the rows whose name has it

The inputs are rendered into WORK once. Times include starting Python. It needs Linux.
"""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np

from aerial_track_range.simulation.card import subtitles
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import Scenario

SMALL = Scenario(520, width=640, height=360, fps=10, seconds=24, objects=40, gimbal=True)
FLIGHTS = {
    "long": replace(SMALL, seconds=240, objects=400),
    "4k": Scenario(521, width=3840, height=2160, fps=30, seconds=4, height_m=60, objects=40),
    "crowd": Scenario(
        522, "level", width=1920, height=1080, fps=30, seconds=4, height_m=90, objects=480
    ),
    "small": SMALL,
}
LIBRARY = "import sys, aerial_track_range as a; sum(1 for _ in a.sightings(sys.argv[1]))"
CROWD = "run crowd/flight.mp4 --out out --detections crowd/detections.csv"
ROWS = {
    "start-up: `--help`": "--help",
    "`run`, 24 s at 360p": "run small/flight.mp4 --out small/run --overwrite",
    "`run`, 240 s at 360p": "run long/flight.mp4 --out long/run --overwrite",
    "`run`, the 240 s as a bag": "run long/bag --out out",
    "`run`, 4 s of 4K": "run 4k/hevc.mp4 --out out",
    "the same 4K, `--no-video`": "run 4k/hevc.mp4 --out out --no-video",
    "the same 4K, also `realtime`": "run 4k/hevc.mp4 --out out --no-video --preset realtime",
    "`run`, 4 s of a crowd": CROWD,
    "the same crowd, `--no-video`": f"{CROWD} --no-video",
    "`run`, 24 s in an hour's CSV": "run small/flight.mp4 --telemetry hour.csv --out out",
    "`inspect`, an hour's subtitles": "inspect hour.srt",
    "`inspect`, an hour's CSV": "inspect hour.csv",
    "`detect`, 24 s at 360p": "detect small/flight.mp4 --out out",
    "`detect`, 4 s of 4K": "detect 4k/hevc.mp4 --out out",
    "`track`, 24 s": "track small/detections.csv --fps 10 --out out",
    "`track`, 4 s of a crowd": "track crowd/detections.csv --fps 30 --out out",
    "`landing`, 24 s at 360p": "landing small/flight.mp4 --out out",
    "`landing`, 4 s of 4K": "landing 4k/hevc.mp4 --out out",
    "`batch`, the 24 s twice": "batch two --out out",
    "`dataset`, 240 s at 360p": "dataset long/flight.mp4 --out out",
    "`dataset`, 4 s of 4K": "dataset 4k/hevc.mp4 --out out",
    "`simulate`, 10 s at 540p": "simulate --out out",
    "`simulate`, 1 s of 4K": "simulate --out out --width 3840 --seconds 1",
    "`demo`": "demo --out out",
    "`evaluate`, 24 s": "evaluate small/run --truth small/true_objects.csv",
    "`evaluate`, 240 s": "evaluate long/run --truth long/true_objects.csv",
    "`calibrate`, 24 s": "calibrate small/run --truth small/true_objects.csv --out out/a.json",
    "`calibrate`, 240 s": "calibrate long/run --truth long/true_objects.csv --out out/a.json",
    "`sightings`, 24 s at 360p": "small/flight.mp4",
    "`sightings`, 4 s of 4K": "4k/hevc.mp4",
}


def render(work, name):
    if (work / name).exists():
        return
    (footage := Footage(FLIGHTS[name])).write(work / name, "typical", card=True)
    if name == "4k":
        shutil.copy(work / "4k/flight.srt", work / "4k/hevc.srt")
        with av.open(work / "4k/flight.mp4") as source, av.open(work / "4k/hevc.mp4", "w") as out:
            stream = out.add_stream(
                "hevc", 30, {"preset": "ultrafast", "x265-params": "log-level=0"}
            )
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = 3840, 2160, "yuv420p10le"
            for picture in source.decode(video=0):
                out.mux(stream.encode(picture))
            out.mux(stream.encode(None))
    if name == "small":
        write_hour(work, footage.sensed("typical"))
        (work / "two").mkdir()
        for copy in ("a.mp4", "a.srt", "b.mp4", "b.srt"):
            shutil.copy(work / f"small/flight{copy[1:]}", work / "two" / copy)


def write_hour(work, sensed):
    """The small flight, with an hour of waiting before it."""
    held = SimpleNamespace(
        times_s=sensed.times_s + 3570, position_m=sensed.position_m, clock_offset_s=0
    )
    (work / "hour.srt").write_text(subtitles(held, replace(SMALL, fps=30, seconds=3594)))
    time_s = np.arange(0, 3594, 0.1)
    east, north, up = (np.interp(time_s, held.times_s, each) for each in held.position_m.T)
    table = np.c_[1000 * time_s, 47 + north / 111_170, 8 + east / 76_056, up, time_s >= 3570]
    header = "time(millisecond),latitude,longitude,height_above_takeoff(meters),isVideo"
    others = np.zeros((len(table), 47))  # Airdata has 52 columns
    header += "".join(f",other{n}" for n in range(47))
    np.savetxt(work / "hour.csv", np.c_[table, others], "%.10g", ",", header=header, comments="")


def timed(work, name):
    shutil.rmtree(work / "out", ignore_errors=True)
    (work / "out").mkdir()
    program = ["-c", LIBRARY] if "sightings" in name else ["-m", "aerial_track_range"]
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, *program, *ROWS[name].split()], cwd=work, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    failed = " failed" * bool(status)
    seconds = time.perf_counter() - start
    print(
        f"| {name} | {seconds:.1f} s{failed} | {usage.ru_maxrss / 1000:.0f} MB |",
        flush=True,
    )


if __name__ == "__main__":
    work = Path(sys.argv[1]).resolve()
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(render, [work] * len(FLIGHTS), FLIGHTS))
    for name in ROWS:
        if "".join(sys.argv[2:]) in name:
            timed(work, name)
