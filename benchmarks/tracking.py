"""The tracker's HOTA and IDF1, and its time against BoT-SORT's.

    python benchmarks/tracking.py public DATA/tracking    `track` on public sequences
    python benchmarks/tracking.py simulated               rendered flights, with our detector
    python benchmarks/tracking.py time DATA/tracking      needs the ultralytics package

Scores are TrackEval's, pooled over each group's sequences.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from trackeval.metrics import HOTA, Identity

from aerial_track_range.common.classes import group_of
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry.boxes import from_centres, iou
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.jobs.track import track
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.readers.queries import GivenDetections
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.tracking.tracker import Tracker

TUNED_ON = ("M0101", "M0402", "M0704", "M1201", "mot17-02", "mot17-05")
SIMULATED_SEEDS = range(230, 236)
METRICS = HOTA(), Identity({"PRINT_CONFIG": False})


def rows_of(path, group=None):
    table = read_table(path, ("frame", "x1"))
    rows = table.numbers(
        "frame", "id" if "id" in table.columns else "track_id", "x1", "y1", "x2", "y2"
    )
    rows = rows[[group_of(name) == group for name in table.text("class")]] if group else rows
    rows[:, 1] = np.unique(rows[:, 1], return_inverse=True)[1]
    return rows


def scored(truth, ours):
    frames = range(1, int(truth[:, 0].max(initial=1)) + 1)
    pairs = [(truth[truth[:, 0] == n], ours[ours[:, 0] == n]) for n in frames]
    data = {"similarity_scores": [iou(a[:, None, 2:], b[:, 2:]) for a, b in pairs]}
    for side, (name, rows) in enumerate({"gt": truth, "tracker": ours}.items()):
        data[f"{name}_ids"] = [pair[side][:, 1].astype(int) for pair in pairs]
        data[f"num_{name}_ids"], data[f"num_{name}_dets"] = len(set(rows[:, 1])), len(rows)
    return [metric.eval_sequence(data | {"num_timesteps": len(frames)}) for metric in METRICS]


def report(groups):
    for name, results in sorted(groups.items()):
        hota, identity = (
            metric.combine_sequences(dict(enumerate(each)))
            for metric, each in zip(METRICS, zip(*results, strict=True), strict=True)
        )
        print(f"{name}: HOTA {100 * hota['HOTA'].mean():.1f}, IDF1 {100 * identity['IDF1']:.1f}")


def fps_of(folder):
    return int(folder.name.rpartition("-")[2].removesuffix("fps"))


def public(data, work):
    groups = defaultdict(list)
    for folder in sorted(data.iterdir()):
        track(Job(folder / "detections.csv.gz", work / folder.name), fps_of(folder), Settings())
        result = scored(
            rows_of(folder / "truth.csv.gz"), rows_of(work / folder.name / "tracks.csv")
        )
        group = "mot17" if "mot17" in folder.name else f"uavdt {fps_of(folder)} fps"
        groups[group].append(result)
        if not any(name in folder.name for name in TUNED_ON):
            groups[f"{group}, not tuned on"].append(result)
    report(groups)


def simulated(work):
    groups = defaultdict(list)
    for seed in SIMULATED_SEEDS:
        flight = work / str(seed)
        Footage(Scenario.drawn(seed, width=1280, height=720, fps=10.0, seconds=6.0)).write(
            flight, "typical"
        )
        run(Job(flight / "bag", flight / "out", video=False), Settings())
        for group in ("person", "vehicle"):
            paths = flight / "true_objects.csv", flight / "out" / "tracks.csv"
            groups[group].append(scored(*(rows_of(path, group) for path in paths)))
    report(groups)


def crowd(count, frames):
    """Cars on straight courses, as dense as 30 in a 1080p frame, with noise and 5% missed."""
    rng = np.random.default_rng(count)
    places = rng.uniform(0, (1920, 1080), (count, 2)) * (count / 30) ** 0.5
    sizes, speeds = rng.uniform(20, 60, (count, 2)), rng.normal(0, 1.5, (count, 2))
    for index in range(frames):
        boxes = from_centres(places + index * speeds, sizes) + rng.normal(0, 1, (count, 4))
        found = Detections(boxes, rng.uniform(0.4, 0.95, count), np.full(count, "car"))
        yield found[rng.random(count) > 0.05]


def times(data):
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    from ultralytics.engine.results import Boxes
    from ultralytics.trackers import BOTSORT
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    defaults = YAML.load(ROOT / "cfg" / "trackers" / "botsort.yaml") | {"gmc_method": None}
    cases = {
        f"{n} objects": [(30, list(crowd(n, frames)))]
        for n, frames in ((30, 300), (300, 60), (3000, 12))
    }
    for folder in sorted(data.iterdir()):
        given = GivenDetections(folder / "detections.csv.gz", Settings().min_score)
        cases.setdefault("public", []).append(
            (fps_of(folder), [*map(given.at, given.numbers[:200])])
        )
    for name, sequences in cases.items():
        taken = []
        for fps, frames in sequences:
            ours, theirs = Tracker(Settings()), BOTSORT(IterableSimpleNamespace(**defaults))
            for index, found in enumerate(frames):
                rows = np.c_[found.boxes, found.scores, np.zeros(len(found))].astype(np.float32)
                boxes, start = Boxes(rows, (1080, 1920)), time.process_time()
                ours.update(index * NS // fps, found)
                middle = time.process_time()
                theirs.update(boxes)
                taken.append((middle - start, time.process_time() - middle))
        own, peer = 1000 * np.mean(taken, axis=0)
        print(f"{name}: {own:.2f} ms a frame, BoT-SORT {peer:.2f} ms, ratio {own / peer:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["public", folder]:
                public(Path(folder), Path(scratch))
            case ["simulated"]:
                simulated(Path(scratch))
            case ["time", folder]:
                times(Path(folder))
            case _:
                sys.exit(__doc__)
