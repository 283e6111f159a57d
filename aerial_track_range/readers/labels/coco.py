"""COCO's format: one JSON for a whole set."""

import logging
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.labels.sets import Label, LabelledImage

_log = logging.getLogger(__name__)


def read(path: Path, content: dict[str, Any]) -> list[LabelledImage]:
    """A crowd is a region to ignore."""
    names = {each["id"]: each["name"] for each in content["categories"]}
    labels: dict[object, list[Label]] = defaultdict(list)
    for each in content["annotations"]:
        x, y, width, height = map(float, each["bbox"])
        name = "ignore" if int(each.get("iscrowd") or 0) else names[each["category_id"]]
        labels[each["image_id"]].append(((x, y, x + width, y + height), name))
    files = {each["id"]: each["file_name"].replace("\\", "/") for each in content["images"]}
    if unlisted := labels.keys() - files.keys():
        _log.warning("%s has boxes for %d images that it does not list.", path, len(unlisted))
    folder = _image_folder(path, next(iter(files.values()))) if files else path.parent
    return [LabelledImage.of(folder / name, labels[key]) for key, name in files.items()]


def _image_folder(path: Path, name: str) -> Path:
    """Beside the file or its folder, and perhaps named as it ends: instances_val.json, val/."""
    split = path.stem.rpartition("_")[2]
    for root in (path.parent, path.absolute().parents[1]):
        for folder in (root / split, root / "images" / split, root, root / "images", root / "data"):
            if os.path.isfile(folder / name):
                return folder
    raise InputError(f"{path} names the image {name}, which is not beside it or in images/.")
