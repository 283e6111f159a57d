"""A set of labelled images, whatever format it was read from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerial_track_range.common.arrays import Floats, Names
from aerial_track_range.common.classes import IGNORED, our_name
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import LONGEST_NAME

Label = tuple[Sequence[float] | Floats, str]


@dataclass(frozen=True)
class LabelledImage:
    """A box of an `IGNORED` class marks a region to leave out. Proposals are not `checked`."""

    path: Path
    boxes: Floats
    classes: Names
    checked: bool = True

    @classmethod
    def of(cls, path: Path, labels: Iterable[Label], checked: bool = True) -> "LabelledImage":
        """From boxes given by any two opposite corners."""
        labels = list(labels)
        corners = np.array([box for box, _ in labels], float).reshape(len(labels), 2, 2)
        if not np.isfinite(corners).all():
            raise InputError(f"A box of {path} has a corner that is not a number.")
        if not all(name.strip() for _, name in labels):
            raise InputError(f"A box of {path} has no class.")
        if any(len(name) > LONGEST_NAME for _, name in labels):
            raise InputError(f"A class of {path} is over the limit of {LONGEST_NAME} characters.")
        boxes = np.sort(corners, axis=1).reshape(-1, 4)
        return cls(path, boxes, np.array([our_name(name) for _, name in labels], str), checked)


@dataclass(frozen=True)
class LabelledSet:
    """`declared` are classes that were looked for, though there may be no box of them."""

    name: str
    images: list[LabelledImage]
    declared: tuple[str, ...] = ()
    held_out: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        found = {str(name) for image in self.images for name in image.classes}
        return tuple(sorted(found.union(map(our_name, self.declared)).difference(IGNORED)))


def listed_names(path: Path) -> tuple[str, ...]:
    """One on each line."""
    return tuple(filter(None, map(str.strip, path.read_text("utf-8-sig", "replace").splitlines())))
