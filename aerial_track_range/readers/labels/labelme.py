"""The labelme editor's files: one JSON beside each image."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from aerial_track_range.readers.labels.sets import Label, LabelledImage

# The editor shows an image's flags as boxes to tick.
_CHECKED = "checked"


def read(path: Path, content: dict[str, Any]) -> LabelledImage:
    """Each shape that encloses something becomes the box around it."""
    image = path.parent / content["imagePath"].replace("\\", "/")
    checked = bool((content.get("flags") or {}).get(_CHECKED, True))
    return LabelledImage.of(image, _labels(content["shapes"]), checked)


def _labels(shapes: list[dict[str, Any]]) -> Iterator[Label]:
    for shape in shapes:
        points, kind = np.array(shape["points"], float), shape.get("shape_type")
        if kind == "circle":
            points = points[0] + np.linalg.norm(points[1] - points[0]) * np.array([[-1], [1]])
        if kind not in ("point", "points", "line", "linestrip"):
            yield [*points.min(axis=0), *points.max(axis=0)], shape["label"]


def write(item: LabelledImage, size: tuple[int, int]) -> None:
    shapes: list[dict[str, Any]] = [
        {
            "label": name,
            "points": [box[:2], box[2:]],
            "group_id": None,
            "description": "",
            "shape_type": "rectangle",
            "flags": {},
        }
        for box, name in zip(item.boxes.round(1).tolist(), item.classes.tolist(), strict=True)
    ]
    content = {
        "version": "5.5.0",
        "flags": {_CHECKED: item.checked},
        "shapes": shapes,
        "imagePath": item.path.name,
        "imageData": None,
        "imageHeight": size[1],
        "imageWidth": size[0],
    }
    item.path.with_suffix(".json").write_text(json.dumps(content, indent=2), encoding="utf-8")
