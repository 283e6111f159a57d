"""Ranging accuracy on simulated flights, each written as a bag and taken through `run`.

    python benchmarks/accuracy.py calibrate WORK   refit the bundled error model
    python benchmarks/accuracy.py test WORK        the tables and plot of docs/accuracy.md

Seeds 0-11 and 204-215 are for development, 108-131 for calibration and 216-227 for testing. Forest
is left out of calibration. Runs with the simulator's boxes are kept in WORK and not repeated.
"""

import argparse
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from aerial_track_range.common.threads import use_one_blas_thread

use_one_blas_thread()

import cv2
import numpy as np
from accuracy_report import report

from aerial_track_range.evaluation import baselines, conformal
from aerial_track_range.evaluation.comparison import per_frame, read_frames
from aerial_track_range.evaluation.scores import pooled, warmed_up
from aerial_track_range.evaluation.truth import compare
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.ranging.error_model import ErrorModel
from aerial_track_range.readers.error_model_file import BUNDLED_ERROR_MODEL, write_error_models
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.bag import flight_records, write_bag
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import Scenario

CALIBRATION_SEEDS = [seed for seed in range(108, 132) if Scenario.drawn(seed).terrain != "forest"]
TEST_SEEDS = range(216, 228)
DRAWS = 5
UNCALIBRATED = ErrorModel(1.0, {}, (0.0, 1.0, 0.0, 3.0))


def ranged(flight, out, grade, detector=False):
    boxes, points = (
        (None, None) if detector else (flight / "detections.csv", flight / "true_points.csv")
    )
    run(
        Job(flight / "bag", out, boxes, points, video=False, overwrite=True),
        Settings(navigation=grade.replace("exact", "rtk")),
    )
    return compare(out, flight)


def scale_errors(footage, flight, out):
    """The relative error of metres per pixel without odometry, and whether its interval holds."""
    records = flight_records(
        footage.sensed("typical"), ((s.time_s, s.image) for s in footage.shots)
    )
    shutil.rmtree(flight / "bag")
    write_bag(flight / "bag", (record for record in records if "mavros" not in record[1]))
    run(
        Job(flight / "bag", out, flight / "detections.csv", video=False, overwrite=True), Settings()
    )
    truth = read_table(flight / "true_camera.csv", ("frame",))
    names = "time_s", "metres_per_px", "metres_per_px_low", "metres_per_px_high"
    time_s, found, low, high = per_frame(read_frames(out), truth.frames(), *names).T
    true = truth.numbers("metres_per_px", blanks=True)[:, 0]
    error = np.nan_to_num(np.abs(found / true - 1), nan=np.inf)
    return np.column_stack([error, (low <= true) & (true <= high)])[time_s >= 2]


def fly(work, draws, testing, seed):
    """Every run of one flight, as {(grade, draw): {kind: comparison}}, and the scale's errors."""
    saved, flight, out = work / f"{seed}.pickle", work / f"{seed}-flight", work / f"{seed}-out"
    if not saved.exists():
        cv2.setNumThreads(1)
        footage, runs, tracks = Footage(Scenario.drawn(seed)), {}, None
        cases = [("exact", 0)] * testing + [
            (g, d) for g in ("rtk", "typical", "poor") for d in range(draws)
        ]
        for grade, draw in cases:
            shutil.rmtree(flight, ignore_errors=True)
            footage.write(flight, grade, draw)
            found = ranged(flight, out, grade)
            if testing and grade != "rtk":
                # The images are the same in every draw, and so are their features.
                tracks = tracks or [features for _, features in baselines.feature_tracks(flight)]
                frames = zip(baselines.frames_of(flight), tracks, strict=True)
                for name, range_m in vars(baselines.baselines(flight, frames)).items():
                    found[name] = replace(found["points"], range_m=range_m)
            runs[grade, draw] = {kind: warmed_up(each) for kind, each in found.items()}
        saved.write_bytes(
            pickle.dumps((runs, scale_errors(footage, flight, out) if testing else None))
        )
        for folder in (flight, out):
            shutil.rmtree(folder)
    return Scenario.drawn(seed), *pickle.loads(saved.read_bytes())


def fly_with_detector(work, seed):
    cv2.setNumThreads(1)
    flight, out = work / f"{seed}-flight", work / f"{seed}-out"
    Footage(Scenario.drawn(seed)).write(flight, "typical")
    compared = warmed_up(ranged(flight, out, "typical", detector=True)["objects"])
    for folder in (flight, out):
        shutil.rmtree(folder)
    return compared


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=["calibrate", "test"])
    parser.add_argument("work", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    testing = arguments.step == "test"
    with ProcessPoolExecutor(arguments.jobs) as pool:
        each = partial(fly, arguments.work, DRAWS, testing)
        flights = list(pool.map(each, TEST_SEEDS if testing else CALIBRATION_SEEDS))
        detected = list(
            pool.map(partial(fly_with_detector, arguments.work), TEST_SEEDS if testing else ())
        )
    if testing:
        report(flights, pooled(detected), Path(__file__).parents[1] / "docs" / "accuracy.png")
    else:
        runs = [found for _, own, _ in flights for found in own.values()]
        models = {
            kind: conformal.refit(UNCALIBRATED, [found[kind] for found in runs])
            for kind in ("objects", "points")
        }
        write_error_models(models, BUNDLED_ERROR_MODEL)
        print(BUNDLED_ERROR_MODEL.read_text())
