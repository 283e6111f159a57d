"""Reads a set of labelled images: `images/` and `boxes.csv` (image, x1, y1, x2, y2, class)."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aerial_track_range.errors import InputError


@dataclass(frozen=True)
class LabelledImage:
    """A box of a class that we do not know, such as `ignore`, marks a region to leave out."""

    path: Path
    boxes: NDArray[np.float64]
    classes: NDArray[np.str_]


def find_sets(folder: Path) -> list[Path]:
    """The folder itself if it is a set, else the sets directly inside it."""
    found = sorted(folder.glob("boxes.csv")) or sorted(folder.glob("*/boxes.csv"))
    if not found:
        raise InputError(f"{folder} holds no boxes.csv, and nor do the folders in it.")
    return [path.parent for path in found]


def read_set(folder: Path) -> list[LabelledImage]:
    """Every image of the set; one without a row is an image with nothing in it."""
    rows = defaultdict(list)
    with (folder / "boxes.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            rows[row["image"]].append(row)
    return [
        LabelledImage(
            path,
            np.array(
                [[row[key] for key in ("x1", "y1", "x2", "y2")] for row in rows[path.name]], float
            ).reshape(-1, 4),
            np.array([row["class"] for row in rows[path.name]], str),
        )
        for path in sorted((folder / "images").iterdir())
    ]
