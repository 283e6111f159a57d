"""Draws augmented square crops from sets of labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.arrays import Bools, Floats, Image, Ints
from aerial_track_range.classes import groups_of
from aerial_track_range.detection import own_network
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.images import read_image
from aerial_track_range.labels.sets import LabelledSet
from aerial_track_range.training import augment

SIDE_PX = 224
_CACHED_BYTES = 3e9
_MIXED_SHARE = 0.4


@dataclass(frozen=True)
class Crop:
    """`kinds` index the classes, with -1 for a region to ignore; `taught` marks groups."""

    image: Image
    boxes: Floats
    kinds: Ints
    taught: Bools


class CropSource:
    """Draws from each set by the root of its box count. The `mixed` sets share a fixed part."""

    def __init__(
        self, names: tuple[str, ...], sets: Sequence[LabelledSet], mixed: Sequence[LabelledSet] = ()
    ) -> None:
        self.names, self._sets = names, [*sets, *mixed]
        self._index = {name: index for index, name in enumerate(names)}
        # A set teaches only the groups that it labels. One with no label at all is empty of all.
        self._taught = [np.isin(groups_of(names), groups_of(s.names or names)) for s in self._sets]
        shares = np.sqrt([sum(max(len(item.boxes), 1) for item in s.images) for s in self._sets])
        if mixed:
            own = len(sets)
            shares[own:] *= (
                _MIXED_SHARE / (1 - _MIXED_SHARE) * sum(shares[:own]) / sum(shares[own:])
            )
        self._shares = shares / shares.sum()
        self._cache: dict[Path, Image] = {}
        held = 0
        for path in (item.path for each in self._sets for item in each.images):
            image = read_image(path)  # a broken file is met now, and not an hour into training
            if (held := held + image.nbytes) < _CACHED_BYTES:
                self._cache[path] = image

    def draw(self, rng: np.random.Generator) -> Crop:
        """Pieces of one to four images of a set. Where objects are few, more pieces are added."""
        which = rng.choice(len(self._sets), p=self._shares)
        items = self._sets[which].images
        image = np.empty((SIDE_PX, SIDE_PX, 3), np.uint8)
        boxes, kinds = np.zeros((0, 4)), np.zeros(0, int)
        item = items[rng.integers(len(items))]
        for x1, y1, x2, y2 in _pieces(0.6 if len(item.boxes) < 25 else 0.2, rng):
            found = np.array([self._index.get(name, -1) for name in item.classes], int)
            pixels = self._cache[item.path] if item.path in self._cache else read_image(item.path)
            piece, whole = _cut(pixels, item.boxes, found, np.array([x2 - x1, y2 - y1]), rng)
            inside = box_math.clipped(whole, x2 - x1, y2 - y1)
            shown = box_math.areas(inside) / box_math.areas(whole).clip(1e-6)
            found[(shown < 0.3) | (box_math.sizes(inside).max(1) < 4)] = -1
            image[y1:y2, x1:x2] = piece
            boxes = np.vstack([boxes, inside[shown > 0] + (x1, y1, x1, y1)])
            kinds = np.r_[kinds, found[shown > 0]]
            item = items[rng.integers(len(items))]
        if rng.random() < 0.25 and not augment.is_grey(image):
            augment.litter(image, boxes, rng)
        if rng.random() < 0.15:
            hidden = augment.overgrow(image, boxes, rng)
            kinds[hidden > np.where(box_math.areas(boxes) > 600, 0.65, 0.4)] = -1
            boxes, kinds = boxes[hidden < 0.95], kinds[hidden < 0.95]
        return Crop(augment.recoloured(image, rng), boxes, kinds, self._taught[which])


def _pieces(chance: float, rng: np.random.Generator) -> list[tuple[int, int, int, int]]:
    xs, ys = (
        [0, int(rng.uniform(0.35, 0.65) * SIDE_PX), SIDE_PX]
        if rng.random() < chance
        else [0, SIDE_PX]
        for _ in range(2)
    )
    return [
        (xs[i], ys[j], xs[i + 1], ys[j + 1]) for i in range(len(xs) - 1) for j in range(len(ys) - 1)
    ]


def _cut(
    pixels: Image, boxes: Floats, kinds: Ints, size: Ints, rng: np.random.Generator
) -> tuple[Image, Floats]:
    """A scaled, turned and mirrored piece of the image, most often around an object."""
    full = np.array(pixels.shape[1::-1])
    scale = own_network.network_scale(max(full), own_network.SIDE_PX["accurate"])
    scale *= np.exp(rng.uniform(-0.7, 0.45))
    centre = rng.uniform((0, 0), full)
    if (kinds >= 0).any() and rng.random() < 0.7:
        box = boxes[rng.choice(np.flatnonzero(kinds >= 0))]
        extent = max(*box_math.sizes(box), 1.0)
        if rng.random() < 0.12:  # close views are rare in the data and common in use
            scale = min(rng.uniform(50, 180) / extent, 3.0)
        scale = min(scale, 0.9 * min(size) / extent)
        centre = box_math.centres(box) + rng.uniform(-0.38, 0.38, 2) * size / scale
    half = np.minimum(size / scale, full) / 2
    centre = centre.clip(half, full - half)

    angle, turning = rng.normal(0, 0.05), rng.random()
    if turning < (0.35 if augment.is_grey(pixels) else 0.15):
        angle += rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else np.pi / 2 * rng.integers(4)
    stretch = np.exp(rng.normal(0, 0.08, 2)) * (rng.choice((-1, 1)), 1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn * stretch
    shift = size / 2 - linear @ centre
    image = cv2.warpAffine(
        pixels,
        np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5]),
        size.tolist(),
        borderValue=(114, 114, 114),
    )
    # A turned box would overstate its object, so a rounded shape in it is turned: an ellipse in a
    # square box, whose object may lie askew, and nearly the whole of a long one.
    sizes = box_math.sizes(boxes).clip(1e-3)
    power = 1.3 + 0.7 * ((2 * sizes.min(1) / sizes.max(1) - 1).clip(0))[:, None]
    extents = ((abs(linear) * sizes[:, None]) ** power[..., None]).sum(2) ** (1 / power)
    middles = box_math.centres(boxes) @ linear.T + shift
    return np.asarray(image, np.uint8), box_math.from_centres(middles, extents)
