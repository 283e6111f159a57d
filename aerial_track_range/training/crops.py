"""Draws augmented square crops from sets of labelled images."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Image, Ints
from aerial_track_range.common.classes import ANY_VEHICLE, CLASSES, group_indices, groups_of
from aerial_track_range.detection import own_network
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.readers.formats.image_files import read_image
from aerial_track_range.readers.labels.sets import LabelledImage
from aerial_track_range.training import augment
from aerial_track_range.training.material import Material, image_chances
from aerial_track_range.training.pasting.paster import Paster

SIDE_PX = 224
# How often an image's piece is put on an object, and failing that, on a mined false box.
_AIMED_SHARE, _MINED_SHARE = 0.7, 0.6
_REPAINTED_SHARE = 0.2
# Of the empty crops that are pasted into.
_PAVED_SHARE, _TOWN_SHARE = 0.25, 0.15


@dataclass(frozen=True)
class Crop:
    """`kinds` index the classes, then `ANY_VEHICLE`, with -1 for a region to ignore.

    `taught` marks the groups that are labelled, and `clutter` boxes the pasted non-objects.
    """

    image: Image
    boxes: Floats
    kinds: Ints
    taught: Bools
    clutter: Floats = field(default_factory=lambda: np.zeros((0, 4)))


@dataclass(frozen=True)
class Style:
    """A crop is at about `zoom` times the scale that the detector sees. A `plain` one is turned and
    scaled only a little, and keeps its colours."""

    side_px: int = SIDE_PX
    zoom: float = 1.0
    plain: bool = False


USUAL, PLAIN = Style(), Style(plain=True)


class CropSource:
    """`images` lists each image with the groups that it labels, to be drawn by `chances`.

    `false_boxes` holds, by an image's path, where the network last saw what is not there.
    """

    def __init__(self, names: tuple[str, ...], material: Material) -> None:
        self.names, self._sets = names, [*material.sets, *material.mixed]
        self._index = {name: index for index, name in enumerate((*names, ANY_VEHICLE))}
        self.group_of_kind = group_indices(list(self._index))
        self._is_vehicle = self.group_of_kind == self.group_of_kind[-1]
        # A set teaches only the groups that it labels. One with no label at all is empty of all.
        self._taught = [np.isin(groups_of(names), groups_of(s.names or names)) for s in self._sets]
        self._shares, self._chances = material.set_shares(), list(map(image_chances, self._sets))
        self._cache: dict[Path, Image] = {}
        held = 0
        for path in (item.path for each in self._sets for item in each.images):
            image = read_image(path)  # a broken file is met now, and not an hour into training
            if (held := held + image.nbytes) < material.cached_bytes:
                self._cache[path] = image
        self.images = [
            (item, taught)
            for each, taught in zip(self._sets, self._taught, strict=True)
            for item in each.images
        ]
        self.chances = np.concatenate(
            [s * c for s, c in zip(self._shares, self._chances, strict=True)]
        )
        self.false_boxes: dict[str, Floats] = {}
        bare = [item for item, taught in self.images if taught.all() and not len(item.boxes)]
        scraps = (lambda rng: self.pixels(bare[rng.integers(len(bare))])) if bare else None
        self._paster = Paster(material.cutouts, scraps) if material.cutouts else None
        self._built_in = np.isin(groups_of(names), groups_of(CLASSES))

    def pixels(self, item: LabelledImage) -> Image:
        return self._cache[item.path] if item.path in self._cache else read_image(item.path)

    def draw(self, rng: np.random.Generator, style: Style = USUAL) -> Crop:
        which = rng.choice(len(self._sets), p=self._shares)
        image, boxes, kinds = self._mosaic(which, style, rng)
        taught, in_colour = self._taught[which], not augment.is_grey(image)
        bare, clutter = not (kinds >= 0).any(), np.zeros((0, 4))
        if in_colour and rng.random() < _REPAINTED_SHARE:
            augment.repaint(image, boxes[self._is_vehicle[kinds] & (kinds >= 0)], rng)
        if self._paster and in_colour and rng.random() < (0.85 if bare else 0.25):
            if bare and (setting := rng.random()) < _PAVED_SHARE:
                augment.pave(image, rng)
            elif bare and setting < _PAVED_SHARE + _TOWN_SHARE:
                self._paster.build_town(image, rng)
            objects, things = rng.integers(0, (6, 6) if bare else (3, 5))
            pasted, names = self._paster.paste(image, boxes, objects, things, rng)
            named = np.array(names, str) != ""
            boxes, clutter = np.vstack([boxes, pasted[named]]), pasted[~named]
            kinds = np.r_[kinds, self.kinds(names)[named]]
            taught = taught & self._built_in  # a user's own class may be among the clutter
        if style.plain:
            return Crop(image, boxes, kinds, taught, clutter)
        if in_colour and rng.random() < 0.15:
            augment.litter(image, boxes, rng)
        if rng.random() < 0.12:
            hidden = augment.overgrow(image, boxes, rng)
            kinds[hidden > np.where(box_math.areas(boxes) > 600, 0.65, 0.4)] = -1
            boxes, kinds = boxes[hidden < 0.95], kinds[hidden < 0.95]
        return Crop(augment.recoloured(image, rng), boxes, kinds, taught, clutter)

    def kinds(self, names: Iterable[str]) -> Ints:
        return np.array([self._index.get(name, -1) for name in names], int)

    def _mosaic(
        self, which: int, style: Style, rng: np.random.Generator
    ) -> tuple[Image, Floats, Ints]:
        """Pieces of one to four images of a set. Where objects are few, more pieces are added."""
        image = np.empty((style.side_px, style.side_px, 3), np.uint8)
        boxes, kinds = np.zeros((0, 4)), np.zeros(0, int)
        items, chances = self._sets[which].images, self._chances[which]
        item = items[rng.choice(len(items), p=chances)]
        for x1, y1, x2, y2 in _pieces(style.side_px, 0.6 if len(item.boxes) < 25 else 0.2, rng):
            found, size = self.kinds(item.classes.tolist()), np.array([x2 - x1, y2 - y1])
            piece, whole = _cut(
                self.pixels(item), item.boxes, self._aim(item, found, rng), size, style, rng
            )
            inside = box_math.clipped(whole, x2 - x1, y2 - y1)
            shown = box_math.areas(inside) / box_math.areas(whole).clip(1e-6)
            found[(shown < 0.3) | (box_math.sizes(inside).max(1) < 4)] = -1
            image[y1:y2, x1:x2] = piece
            boxes = np.vstack([boxes, inside[shown > 0] + (x1, y1, x1, y1)])
            kinds = np.r_[kinds, found[shown > 0]]
            item = items[rng.choice(len(items), p=chances)]
        return image, boxes, kinds

    def _aim(self, item: LabelledImage, kinds: Ints, rng: np.random.Generator) -> Floats | None:
        """The box to cut around: an object's, or a mined false one. None means anywhere."""
        if len(objects := np.flatnonzero(kinds >= 0)) and rng.random() < _AIMED_SHARE:
            # Lorries and buses would otherwise be lost among the cars.
            rarity = np.bincount(kinds[objects])[kinds[objects]] ** -0.5
            return item.boxes[rng.choice(objects, p=rarity / rarity.sum())]
        mined = self.false_boxes.get(str(item.path), ())
        if len(mined) and rng.random() < _MINED_SHARE:
            return mined[rng.integers(len(mined))]
        return None


def _pieces(
    side_px: int, chance: float, rng: np.random.Generator
) -> list[tuple[int, int, int, int]]:
    xs, ys = (
        [0, int(rng.uniform(0.35, 0.65) * side_px), side_px]
        if rng.random() < chance
        else [0, side_px]
        for _ in range(2)
    )
    return [
        (xs[i], ys[j], xs[i + 1], ys[j + 1]) for i in range(len(xs) - 1) for j in range(len(ys) - 1)
    ]


def _cut(
    pixels: Image,
    boxes: Floats,
    aim: Floats | None,
    size: Ints,
    style: Style,
    rng: np.random.Generator,
) -> tuple[Image, Floats]:
    """A scaled, turned and mirrored piece of the image, around the box `aim` if there is one."""
    full = np.array(pixels.shape[1::-1])
    scale = own_network.network_scale(max(full), own_network.SIDE_PX["accurate"])
    scale *= style.zoom * np.exp(rng.uniform(*((-0.25, 0.3) if style.plain else (-0.7, 0.45))))
    centre = rng.uniform((0, 0), full)
    if aim is not None:
        extent = max(*box_math.sizes(aim), 1.0)
        if rng.random() < 0.12:  # close views are rare in the data and common in use
            scale = min(rng.uniform(50, 180) / extent, 3.0)
        scale = min(scale, 0.9 * min(size) / extent)
        centre = box_math.centres(aim) + rng.uniform(-0.38, 0.38, 2) * size / scale
    half = np.minimum(size / scale, full) / 2
    centre = centre.clip(half, full - half)

    angle, turning = rng.normal(0, 0.05), rng.random()
    if not style.plain and turning < (0.35 if augment.is_grey(pixels) else 0.15):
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
