"""The kinds of object that are found, and how large they usually are."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Ints, Names
from aerial_track_range.common.errors import InputError


@dataclass(frozen=True)
class Body:
    """A solid of one usual size. Height 0 means that only its width is known.

    `roof` is the share of a vehicle's length that is at full height, and `share` is how much of
    its class has this body.
    """

    length_m: float
    width_m: float
    height_m: float
    roof: float = 0.7
    share: float = 1.0


@dataclass(frozen=True)
class ObjectClass:
    """`spread` is the relative standard deviation of size about each body."""

    group: str
    bodies: tuple[Body, ...]
    spread: float = 0.1
    airborne: bool = False

    @property
    def height_m(self) -> float:
        return sum(body.height_m * body.share for body in self.bodies)


_SALOON, _SUV, _PICKUP = (4.4, 1.8, 1.46, 0.35), (4.6, 1.87, 1.68, 0.5), (5.4, 1.95, 1.83, 0.3)
_VAN, _TRUCK = (5.2, 2.0, 2.1, 0.75), (7.8, 2.45, 3.1, 0.8)

# A detector's label is only evidence of the body: what it calls a van is often a large car.
CLASSES = {
    "person": ObjectClass("person", (Body(0.36, 0.55, 1.7),), 0.15),
    "car": ObjectClass(
        "vehicle",
        (Body(*_SALOON, 0.58), Body(*_SUV, 0.3), Body(*_PICKUP, 0.06), Body(*_VAN, 0.06)),
        0.07,
    ),
    "van": ObjectClass("vehicle", (Body(*_VAN, 0.6), Body(*_SUV, 0.3), Body(*_PICKUP, 0.1)), 0.09),
    "truck": ObjectClass(
        "vehicle", (Body(*_TRUCK, 0.75), Body(*_PICKUP, 0.15), Body(*_VAN, 0.1)), 0.22
    ),
    "bus": ObjectClass("vehicle", (Body(12.0, 2.55, 3.2, 1.0, 0.75), Body(*_TRUCK, 0.25)), 0.12),
    "bicycle": ObjectClass("two_wheeler", (Body(1.7, 0.6, 1.1),), 0.2),
    "motorcycle": ObjectClass("two_wheeler", (Body(2.0, 0.8, 1.2),), 0.2),
}
# Labels that mark a region to leave out of training and scoring.
IGNORED = ("ignore", "other")
ANY_VEHICLE = "any vehicle"
"""The label of a vehicle whose class is not known. It teaches where vehicles are, and no class."""
_SYNONYMS = {
    "person": ("pedestrian", "people", "human"),
    "car": ("small vehicle",),
    "truck": ("large vehicle", "lorry"),
    "bicycle": ("bike", "cyclist"),
    "motorcycle": ("motor", "motorbike"),
    "ignore": ("ignored", "ignored regions", "dontcare"),
    "other": ("others",),
}
_OUR_NAMES = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms}


def our_name(label: str) -> str:
    """The class that a label of another data set or model stands for, in lower case."""
    label = unicodedata.normalize("NFC", label).strip().lower()
    return _OUR_NAMES.get(re.sub("[-_]", " ", label), label)


def group_of(name: str) -> str:
    """The classes that a detector confuses share a group; an unknown class is its own group."""
    if name == ANY_VEHICLE:
        return "vehicle"
    return CLASSES[name].group if name in CLASSES else name


def groups_of(names: Iterable[str]) -> tuple[str, ...]:
    """Each group once, in order of first appearance."""
    return tuple(dict.fromkeys(map(group_of, names)))


def group_indices(names: Sequence[str]) -> Ints:
    """Where each class's group stands in `groups_of(names)`."""
    groups = groups_of(names)
    return np.array([groups.index(group_of(name)) for name in names], int)


def group_numbers(names: Names) -> Ints:
    """Equal where two of these classes are of one group."""
    unique, which = np.unique(names, return_inverse=True)
    return group_indices(unique.tolist())[which]


class Catalogue:
    """The built-in classes, with the user's `sizes` and `size_constants` settings applied."""

    def __init__(self, sizes: tuple[str, ...] = (), constants: tuple[str, ...] = ()) -> None:
        self.classes = dict(CLASSES)
        for entry in sizes:
            text = entry.strip()
            name, size = _named_numbers(
                text.removesuffix("airborne"), (1, 3), "'name width' or 'name length width height'"
            )
            size = size if len(size) == 3 else [size[0], size[0], 0.0]
            self.classes[name] = ObjectClass(
                group_of(name), (Body(*size),), airborne=text.endswith("airborne")
            )
        parsed = (_named_numbers(entry, (1,), "'name constant'") for entry in constants)
        self.constants = {name: numbers[0] for name, numbers in parsed}


def _named_numbers(entry: str, counts: tuple[int, ...], form: str) -> tuple[str, list[float]]:
    parts = re.fullmatch(r"\s*(.*?\S)((?:\s+\d*\.?\d+)+)\s*", entry)
    numbers = [float(word) for word in parts[2].split()] if parts else []
    if not parts or len(numbers) not in counts or min(numbers) == 0:
        raise InputError(f"The size {entry.strip()!r} should read {form}, with numbers above 0.")
    return parts[1].lower(), numbers
