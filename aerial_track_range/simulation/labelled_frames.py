"""Writes rendered frames as a labelled set that the detector can train on."""

import csv
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.simulation.render import Renderer
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.world import World

_FRAMES_A_FLIGHT = 3
_ROCKS = 400
_LEAST_SHOWN = 0.35


def write_labelled_frames(seeds: Iterable[int], folder: Path) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    with (folder / "boxes.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["image", "x1", "y1", "x2", "y2", "class"])
        for seed in seeds:
            scenario = Scenario.drawn(seed, rocks=_ROCKS)
            renderer = Renderer(World(scenario))
            for index, time_s in enumerate(np.linspace(1, scenario.seconds - 1, _FRAMES_A_FLIGHT)):
                image, objects = renderer.render(time_s)
                name = f"{seed}_{index}.jpg"
                cv2.imwrite(str(folder / "images" / name), image)
                classes = np.where(objects.shown < _LEAST_SHOWN, "ignore", objects.classes)
                table.writerows(
                    [name, *box, kind]
                    for box, kind in zip(objects.boxes.round(1), classes, strict=True)
                )
