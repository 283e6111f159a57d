"""A simulated flight on disk: the bag, inputs for `run`, and the truth for `evaluate`."""

import copy
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aerial_track_range.readers.formats.image_files import decoded
from aerial_track_range.simulation.bag import flight_records, write_bag
from aerial_track_range.simulation.card import subtitles, write_video
from aerial_track_range.simulation.flight import Shot, film
from aerial_track_range.simulation.navigation_errors import SIMULATED_GRADES, SensedFlight
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.world import World
from aerial_track_range.writers.cells import CsvFile, numbers

RECORD = "flight.json"
_OBJECTS = "frame track_id class x1 y1 x2 y2 range_m east_m north_m up_m speed_mps slope_deg"


class Footage:
    """A flight rendered once, which can be written with any draw of navigation error."""

    def __init__(
        self, scenario: Scenario, progress: Callable[[int, int], object] = lambda *_: None
    ) -> None:
        self.world = World(scenario)
        self.shots: list[Shot] = []
        """Their `image` holds a JPEG's bytes."""
        for shot in film(self.world):
            jpeg = cv2.imencode(".jpg", shot.image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
            self.shots.append(replace(shot, image=jpeg.ravel()))
            progress(shot.number, scenario.frames)

    def with_shots(self, shots: list[Shot]) -> "Footage":
        edited = copy.copy(self)
        edited.shots = shots
        return edited

    def sensed(self, grade: str, draw: int = 0) -> SensedFlight:
        # Each grade has draws of its own, and not the same ones scaled.
        return SensedFlight(
            self.world, SIMULATED_GRADES[grade], 4 * draw + list(SIMULATED_GRADES).index(grade)
        )

    def write(self, folder: Path, grade: str, draw: int = 0, card: bool = False) -> None:
        """With `card`, it is also saved as a video with subtitles."""
        folder.mkdir(parents=True, exist_ok=True)
        self.write_files(folder, grade, draw, card)
        about = json.dumps(self.describe(grade, draw), indent=2)
        (folder / RECORD).write_text(about + "\n", encoding="utf-8")

    def describe(self, grade: str, draw: int) -> dict[str, Any]:
        return {
            "scenario": asdict(self.world.scenario),
            "navigation": grade,
            "draw": draw,
            "clock_offset_s": self.sensed(grade, draw).clock_offset_s,
        }

    def write_files(self, folder: Path, grade: str, draw: int, card: bool) -> None:
        """Those of `flight_files`."""
        sensed = self.sensed(grade, draw)
        write_bag(
            folder / "bag",
            flight_records(sensed, ((shot.time_s, shot.image) for shot in self.shots)),
        )
        if card:
            scenario = self.world.scenario
            write_video(
                folder / "flight.mp4", (decoded(shot.image) for shot in self.shots), scenario
            )
            (folder / "flight.srt").write_text(subtitles(sensed, scenario), encoding="utf-8")
        self.write_tables(folder)

    def write_tables(self, folder: Path) -> None:
        with (
            closing(
                CsvFile(
                    folder / "detections.csv", ["frame", "x1", "y1", "x2", "y2", "score", "class"]
                )
            ) as detections,
            closing(CsvFile(folder / "true_points.csv", ["frame", "u", "v", "range_m"])) as points,
            closing(CsvFile(folder / "true_objects.csv", _OBJECTS.split())) as objects,
            closing(
                CsvFile(folder / "true_camera.csv", ["frame", "height_m", "metres_per_px"])
            ) as camera,
        ):
            for shot in self.shots:
                found, real = shot.detections, shot.objects
                detections.add(
                    [shot.number] * len(found),
                    numbers(found.boxes, 2),
                    numbers(found.scores, 2),
                    found.classes,
                )
                points.add(
                    [shot.number] * len(shot.pixels),
                    numbers(shot.pixels, 2),
                    numbers(shot.range_m, 3),
                )
                speed = np.linalg.norm(real.velocity_mps, axis=1)
                measures = np.column_stack(
                    [real.boxes, real.range_m, real.position_m, speed, real.slope_deg]
                )
                objects.add([shot.number] * len(real), real.ids, real.classes, numbers(measures, 3))
                position_m, attitude = self.world.path.camera_pose(shot.time_s)
                height_m = position_m[2] - self.world.ground.height(position_m[:1], position_m[1:2])
                scale = self.world.ground.meet(position_m, attitude.T[2:]) / self.world.camera.fx
                camera.add([shot.number], numbers(height_m, 3), numbers(scale, 6))


def flight_files(card: bool) -> list[str]:
    """What a flight's folder holds beside its record."""
    tables = ["detections.csv", "true_points.csv", "true_objects.csv", "true_camera.csv"]
    return ["bag/metadata.yaml", "bag/bag.mcap", *tables, *["flight.mp4", "flight.srt"] * card]
