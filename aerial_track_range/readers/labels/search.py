"""Finds the labelled sets in a folder, whatever their format."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import MOST_TEXT_BYTES
from aerial_track_range.readers.formats.documents import read_json
from aerial_track_range.readers.formats.tables import read_table, rows_by_key
from aerial_track_range.readers.labels import coco, labelme
from aerial_track_range.readers.labels.sets import LabelledImage, LabelledSet, listed_names
from aerial_track_range.readers.labels.text_files import TextLabels, label_folder
from aerial_track_range.readers.photos import photos_in

_HELD_OUT = re.compile(r"(?<![a-z])(val|valid|validation|test)(?![a-z])")


def find_sets(root: Path) -> Iterator[LabelledSet]:
    """A set is held out where its path below `root` says val, valid, validation or test."""
    for place, folders, _ in os.walk(root, followlinks=True):
        folder = Path(place)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path, images in _sets_in(folder):
            if missing := next(
                (item.path for item in images if not os.path.isfile(item.path)), None
            ):
                raise InputError(f"{path} has labels for {missing}, which does not exist.")
            parts = [part for part in path.relative_to(root).parts if part.lower() != "images"]
            name, listed = "/".join(parts), folder / "classes.txt"
            declared = listed_names(listed) if listed.exists() else ()
            held_out = bool(_HELD_OUT.search(name.lower()))
            if images:
                yield LabelledSet(name or root.absolute().name, images, declared, held_out)
        if (folder / "boxes.csv").exists():
            folders.clear()


def read_sets(root: Path) -> list[LabelledSet]:
    if not (sets := list(find_sets(root))):
        raise InputError(
            f"{root} is not a folder of labelled images: it holds no boxes.csv, and no labelme, "
            "YOLO, COCO or VisDrone labels."
        )
    return sets


def _sets_in(folder: Path) -> Iterator[tuple[Path, list[LabelledImage]]]:
    if (folder / "boxes.csv").exists():
        yield folder, _from_table(folder)
        return
    drawn = []
    for path in sorted(folder.glob("[!.]*.json")):
        try:
            content = read_json(path, MOST_TEXT_BYTES)
            if "shapes" in content or "imagePath" in content:
                drawn.append(labelme.read(path, content))
            elif "annotations" in content and "images" in content:
                yield path, coco.read(path, content)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(f"{path} is not a whole labelme or COCO file: {error!r}") from error
    if drawn:
        yield folder, drawn
    elif (images := photos_in(folder)) and (labels := label_folder(folder, images)):
        yield folder, list(map(TextLabels(labels).of, images))


def _from_table(folder: Path) -> list[LabelledImage]:
    """An image without a row holds nothing."""
    table = read_table(folder / "boxes.csv", ("image", "x1", "y1", "x2", "y2", "class"))
    boxes, classes = table.numbers("x1", "y1", "x2", "y2"), table.text("class")
    table.require(classes != "", "class is empty")
    rows = rows_by_key(table.text("image"))
    names = {path.name for path in photos_in(folder / "images")}.union(map(str, rows))
    return [
        LabelledImage.of(
            folder / "images" / name, ((boxes[i], classes[i]) for i in rows.get(name, ()))
        )
        for name in sorted(names)
    ]
