"""Speed against accuracy: each preset beside the usual pipeline, on the same videos in one run.

    python benchmarks/speed.py WORK             needs ultralytics and the extra `benchmarks`
    python benchmarks/speed.py WORK --alone     only our speed, to choose a preset; needs neither
    python benchmarks/speed.py WORK --alone --video DJI_0042.MP4

The flights are rendered into WORK once: 30 frames a second, as H.264 with position-only subtitles.
"""

import argparse
import gc
import json
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from aerial_track_range.common.threads import use_one_blas_thread

use_one_blas_thread()

import cv2
import numpy as np

from aerial_track_range.evaluation.comparison import compare_objects
from aerial_track_range.evaluation.scores import pooled, scores, warmed_up
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.readers.queries import GivenDetections
from aerial_track_range.settings import PRESETS, Settings
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import Scenario

SIZES = {"540p": (960, 540), "1080p": (1920, 1080)}
# Seeds 500-503 chose the presets.
TIMED = Scenario(514, height_m=32, down_deg=45, speed_mps=4, seconds=10, objects=52)
FLIGHTS = (
    Scenario(510, "hills", height_m=32, down_deg=45, speed_mps=5, seconds=20, objects=62),
    Scenario(511, "town", "turn", height_m=45, down_deg=65, seconds=8, objects=70),
    Scenario(512, "level", "hover", height_m=24, down_deg=35, seconds=8, objects=45),
    Scenario(513, "slope", "climb", height_m=38, down_deg=55, seconds=8, objects=70, gimbal=True),
)
REPEATS = 3


def rendered(work, scenario, size):
    folder = work / f"{scenario.seed}-{size}"
    if not folder.exists():
        width, height = SIZES[size]
        footage = Footage(replace(scenario, width=width, height=height, fps=30.0))
        footage.write(folder, "typical", card=True)
    return folder


def ours(video, out, settings):
    """Frames a second, and milliseconds a frame by stage, from decoding to tracks.csv."""
    summary = run(Job(video, out, video=False, report=False, overwrite=True), settings)
    stages = json.loads((out / "run.json").read_text())["stage_seconds"]
    return summary.frames / summary.seconds, {
        k: 1000 * s / summary.frames for k, s in stages.items()
    }


def described(name, runs):
    fps, stages = sorted(runs, key=lambda each: each[0])[len(runs) // 2]
    print(
        f"  {name}: {fps:.0f} fps;",
        ", ".join(f"{k} {ms:.1f}" for k, ms in stages.items()),
        "ms",
        flush=True,
    )
    return fps


def speeds(work, videos, alone):
    """The peer is given whichever number of threads makes it faster. Runs take turns."""
    for video in videos:
        for preset in PRESETS:
            print(f"{video}, {preset}")
            runners = {"this package": partial(ours, video, work / "out", Settings(preset=preset))}
            if not alone:
                from peer import Peer

                given = GivenDetections(video.with_name("detections.csv"), 0.1)
                for threads in (1, 2):
                    runners[f"peer on {threads}"] = partial(
                        Peer(preset, work, threads).run, video, given
                    )
            gc.freeze()
            rounds = [[runner() for runner in runners.values()] for _ in range(REPEATS)]
            own, *peers = map(described, runners, zip(*rounds, strict=True))
            if peers:
                print(f"  ratio {own / max(peers):.2f}")


def scored_flight(settings, folder):
    from tracking import rows_of, scored

    ours(folder / "flight.mp4", folder / "out", settings)
    paths = folder / "true_objects.csv", folder / "out" / "tracks.csv"
    compared = compare_objects(folder / "out", read_table(paths[0], ("frame",)))
    groups = [scored(*(rows_of(path, group) for path in paths)) for group in ("person", "vehicle")]
    ids = read_table(paths[0], ("frame",)).numbers("track_id")[:, 0]
    found = {
        each: compared.frame[(ids == each) & compared.found].min(initial=10**6) for each in set(ids)
    }
    return groups, compared, found


def accuracies(pool, folders):
    from tracking import METRICS

    def idf1(results):
        return 100 * METRICS[1].combine_sequences(dict(enumerate(r[1] for r in results)))["IDF1"]

    first_found = None
    for name, settings in {
        "accurate, every frame": Settings(search_every_s=0),
        **{preset: Settings(preset=preset) for preset in PRESETS},
    }.items():
        groups, compared, found = zip(
            *pool.map(partial(scored_flight, settings), folders), strict=True
        )
        every, (people, vehicles) = warmed_up(pooled(compared)), zip(*groups, strict=True)
        ranges, first_found = scores(every[every.found]), first_found or found
        delays_s = [
            (now[each] - frame) / 30
            for before, now in zip(first_found, found, strict=True)
            for each, frame in before.items()
            if 5 < frame < 10**6 and now[each] < 10**6
        ]
        print(
            f"  {name}: IDF1 {idf1(people + vehicles):.1f} (people {idf1(people):.1f}); "
            f"range error {ranges['median_error']:.2%} / {ranges['p90_error']:.1%}, "
            f"holds {ranges['coverage']:.0%}, wrong {ranges['wrong_among_reliable']:.2%}; "
            "a new object is found later by "
            f"{statistics.median(delays_s):.2f} s / {np.quantile(delays_s, 0.9):.2f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--video", type=Path, help="the peer needs a detections.csv beside it")
    parser.add_argument("--only", choices=["speed", "accuracy"])
    given = parser.parse_args()
    (work := given.work.resolve()).mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    with ProcessPoolExecutor(2) as pool:
        for size in () if given.alone or given.video or given.only == "speed" else SIZES:
            print(size)
            accuracies(pool, list(pool.map(partial(rendered, work, size=size), FLIGHTS)))
        if given.only == "accuracy":
            sys.exit()
        folders = pool.map(partial(rendered, work, TIMED), () if given.video else SIZES)
        videos = [folder / "flight.mp4" for folder in folders] or [given.video]
    speeds(work, videos, given.alone)
