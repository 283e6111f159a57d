"""Small simulated flights, taken through a real bag and a real run."""

import csv
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from aerial_track_range.evaluation.scores import warmed_up
from aerial_track_range.evaluation.truth import compare
from aerial_track_range.geometry.boxes import iou
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.bag import flight_records, write_bag
from aerial_track_range.simulation.folder import Footage
from aerial_track_range.simulation.scenario import Scenario

SMALL = {"seed": 400, "width": 640, "height": 360, "fps": 10.0, "seconds": 7.0, "objects": 14}


@cache
def footage(**changes):
    return Footage(Scenario(**SMALL | changes))


def records_of(film, sensed):
    return list(flight_records(sensed, ((shot.time_s, shot.image) for shot in film.shots)))


def on_topic(records, ending):
    return [message for _, topic, message in records if topic.endswith(ending)]


def without(records, ending):
    return [record for record in records if not record[1].endswith(ending)]


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def boxes_of(rows):
    return np.column_stack([column(rows, name) for name in ("x1", "y1", "x2", "y2")])


@dataclass
class Outcome:
    flight: Path
    out: Path
    settings: Settings

    def again(self):
        inputs = self.flight / "detections.csv", self.flight / "true_points.csv"
        run(Job(self.flight / "bag", self.out, *inputs, video=False, overwrite=True), self.settings)
        return self

    def compared(self, kind, from_s=2.0):
        return warmed_up(compare(self.out, self.flight)[kind], from_s)

    def rows(self, table):
        return read_rows(self.out / f"{table}.csv")

    @property
    def summary(self):
        return json.loads((self.out / "run.json").read_text())

    def matched(self):
        """Pairs of a true object's row and the row of the track on it."""
        tracks = self.rows("tracks")
        frames, boxes = column(tracks, "frame"), boxes_of(tracks)
        for real in read_rows(self.flight / "true_objects.csv"):
            fit = iou(boxes, boxes_of([real])) * (frames == int(real["frame"]))
            if fit.max() > 0.5:
                yield real, tracks[fit.argmax()]

    def ids_by_object(self):
        ids = {}
        for real, ours in self.matched():
            ids.setdefault(real["track_id"], set()).add(ours["track_id"])
        return ids

    def position_errors_m(self, from_s=2.0):
        real, ours = zip(
            *(pair for pair in self.matched() if float(pair[1]["time_s"]) >= from_s), strict=True
        )
        return np.linalg.norm(
            [column(ours, axis) - column(real, axis) for axis in ("east_m", "north_m", "up_m")],
            axis=0,
        )

    def wrong_but_reliable(self, least_reliable=0.05):
        """The share of the reliable ranges, from the first frame on, that break the promise.

        To call nothing reliable keeps the promise too, so a test must ask for that to pass.
        """
        every = self.compared("points", 0).joined(self.compared("objects", 0))
        assert every.reliable.mean() >= least_reliable
        return np.sum(every.reliable & (every.error > 0.1)) / max(every.reliable.sum(), 1)


def fly(folder, film, sensed=None, records=None, **settings):
    """Typical navigation unless `sensed` or the bag's `records` are given."""
    flight = folder / "flight"
    flight.mkdir(parents=True)
    write_bag(flight / "bag", records or records_of(film, sensed or film.sensed("typical")))
    film.write_tables(flight)
    return Outcome(flight, folder / "out", Settings(**settings)).again()
