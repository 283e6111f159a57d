"""YOLO's and VisDrone's formats: one text file for each image, with a line for each box."""

from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.documents import read_yaml
from aerial_track_range.readers.labels.sets import Label, LabelledImage, listed_names

_VISDRONE = "ignore person person bicycle car van truck other other bus motorcycle other".split()
_NAME_LISTS = ("classes.txt", "*.names")
_SLACK = 0.05


def label_folder(folder: Path, images: list[Path]) -> Path | None:
    """The images' own folder, or its twin with `labels` or `annotations` in place of `images`."""
    stems, places = {image.stem for image in images}, [folder]
    folder = folder.absolute()
    if root := next((p for p in (folder, *folder.parents) if p.name.lower() == "images"), None):
        places += [root.with_name(n) / folder.relative_to(root) for n in ("labels", "annotations")]
    return next((p for p in places if any(f.stem in stems for f in p.glob("*.txt"))), None)


class TextLabels:
    """An image without a file holds nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def of(self, image: Path) -> LabelledImage:
        path, labels = self._folder / f"{image.stem}.txt", []
        lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
        size = None
        for number, line in enumerate(lines, start=1):
            try:
                if "," in line:
                    labels.append(_visdrone(line))
                elif line.strip():
                    size = size or _upright_size(image)
                    labels.append(self._yolo(line, size))
            except (ValueError, LookupError, OverflowError) as error:
                raise InputError(
                    f"{path}, line {number}: {line.strip()!r} is not a YOLO label (a listed "
                    "class's number, then fractions of the image) or a VisDrone one."
                ) from error
        return LabelledImage.of(image, labels)

    def _yolo(self, line: str, size: tuple[int, int]) -> Label:
        """Centre and size, perhaps with a score; or the corners of a polygon."""
        kind, *numbers = map(float, line.split())
        if len(numbers) in (4, 5):
            corners = np.array(numbers[:2]) + np.outer((-0.5, 0.5), numbers[2:4])
        else:
            corners = np.reshape(numbers, (-1, 2))
        if len(numbers) < 4 or abs(np.array(numbers) - 0.5).max() > 0.5 + _SLACK:
            raise ValueError(line)
        return [*corners.min(axis=0) * size, *corners.max(axis=0) * size], self._names[kind]

    @cached_property
    def _names(self) -> dict[float, str]:
        folder = self._folder.absolute()
        for place in (folder, *folder.parents[:3]):
            for path in sorted(place.glob("*.y*ml")):
                if names := read_yaml(path).get("names"):
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    return {float(number): str(name) for number, name in pairs}
            if listed := next((p for name in _NAME_LISTS for p in place.glob(name)), None):
                return dict(enumerate(listed_names(listed)))
        raise InputError(
            f"{self._folder} holds YOLO labels, but no data.yaml or classes.txt in it or above it "
            "names their classes."
        )


def _visdrone(line: str) -> Label:
    """Left, top, width, height, 0 for a region to ignore, and the category."""
    x, y, width, height, counts, kind = map(float, line.split(",")[:6])
    return (x, y, x + width, y + height), dict(enumerate(_VISDRONE))[int(kind) if counts else 0]


def _upright_size(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        return (ImageOps.exif_transpose(image) if image.getexif().get(274, 1) > 4 else image).size
