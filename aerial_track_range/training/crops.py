"""Draws augmented square crops from sets of labelled images."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.arrays import Bools, Floats, Image, Ints
from aerial_track_range.classes import CLASSES, GROUPS, group_of
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.labelled_images import LabelledImage, read_set

SIDE_PX = 224
_INDEX = {name: index for index, name in enumerate(CLASSES)}
_PALETTES = (cv2.COLORMAP_INFERNO, cv2.COLORMAP_HOT, cv2.COLORMAP_PLASMA)


@dataclass(frozen=True)
class Crop:
    """`kinds` index the classes, with -1 for a region to ignore; `taught` marks groups."""

    image: Image
    boxes: Floats
    kinds: Ints
    taught: Bools


class CropSource:
    """Holds the sets decoded in memory, and draws from each by the root of its box count."""

    def __init__(self, folders: list[Path]) -> None:
        self._sets = [read_set(folder) for folder in folders]
        self._pixels = {
            item.path: np.asarray(cv2.imread(str(item.path))) for s in self._sets for item in s
        }
        names = [np.concatenate([item.classes for item in items]) for items in self._sets]
        # A set teaches only the groups that it labels.
        self._taught = [np.isin(GROUPS, [group_of(n) for n in set(found)]) for found in names]
        shares = np.sqrt([len(found) for found in names])
        self._shares = shares / shares.sum()

    def draw(self, rng: np.random.Generator) -> Crop:
        which = rng.choice(len(self._sets), p=self._shares)
        item = self._sets[which][rng.integers(len(self._sets[which]))]
        kinds = np.array([_INDEX.get(name, -1) for name in item.classes], int)
        image, boxes = _cut(self._pixels[item.path], item, kinds, rng)
        inside = boxes.clip(0, SIDE_PX)
        size = inside[:, 2:] - inside[:, :2]
        shown = size.prod(1) / (boxes[:, 2:] - boxes[:, :2]).prod(1).clip(1e-6)
        kinds[(shown < 0.35) | (size.max(1) < 4)] = -1
        seen = shown > 0
        if rng.random() < 0.3 and not _is_grey(image):
            _litter(image, inside[seen], rng)
        return Crop(_recolour(image, rng), inside[seen], kinds[seen], self._taught[which])


def _cut(
    pixels: Image, item: LabelledImage, kinds: Ints, rng: np.random.Generator
) -> tuple[Image, Floats]:
    height, width = pixels.shape[:2]
    scale = min(960 / width, 1.1) * np.exp(rng.uniform(np.log(0.65), np.log(2.4)))
    centre = rng.uniform((0, 0), (width, height))
    if (kinds >= 0).any() and rng.random() < 0.7:
        box = item.boxes[rng.choice(np.flatnonzero(kinds >= 0))]
        extent = max(*(box[2:] - box[:2]), 1.0)
        if rng.random() < 0.15:  # close views are rare in the data and common in use
            scale = min(rng.uniform(40, 130) / extent, 3.5)
        scale = min(scale, 0.8 * SIDE_PX / extent)
        centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.4, 0.4, 2) * SIDE_PX / scale
    half = np.minimum(SIDE_PX / scale, (width, height)) / 2
    centre = centre.clip(half, (width, height) - half)

    angle = rng.normal(0, 0.05) + (np.pi / 2 * rng.integers(4) if rng.random() < 0.2 else 0)
    stretch = np.exp(rng.normal(0, 0.08, 2)) * (rng.choice((-1, 1)), 1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn * stretch
    shift = SIDE_PX / 2 - linear @ centre
    image = cv2.warpAffine(
        pixels,
        np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5]),
        (SIDE_PX, SIDE_PX),
        borderValue=(114, 114, 114),
    )
    middles = (item.boxes[:, :2] + item.boxes[:, 2:]) / 2 @ linear.T + shift
    # The extent of the box's inscribed ellipse: its corners would overstate a turned object.
    halves = np.sqrt(((item.boxes[:, 2:] - item.boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    return np.asarray(image, np.uint8), np.hstack([middles - halves, middles + halves])


def _is_grey(image: Image) -> bool:
    return np.array_equal(image[::16, ::16, 0], image[::16, ::16, 2])


def _litter(image: Image, boxes: Floats, rng: np.random.Generator) -> None:
    """Scatters ragged blobs with shadows. The data is mostly of towns, and has no stones."""
    shadow, size = rng.normal(0, 0.35, 2), np.exp(rng.uniform(np.log(3), np.log(16)))
    for centre in rng.uniform(0, SIDE_PX, (rng.integers(2, 9), 2)):
        angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
        outline = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.6, 1.3, (9, 1))
        outline *= size * np.exp(rng.normal(0, 0.25, 2))
        x1, y1, x2, y2 = region = (
            np.r_[centre - 2.5 * size, centre + 2.5 * size].clip(0, SIDE_PX).astype(int)
        )
        if box_math.shared_area(region, boxes).any():
            continue
        patch = image[y1:y2, x1:x2]
        grain = cv2.resize(rng.normal(1, 0.22, (12, 12)), patch.shape[1::-1])[..., None]
        stone = rng.uniform(60, 230) * rng.uniform(0.88, 1.08, 3) * grain
        for shift, paint in ((shadow * size, 0.3 * patch), (0, stone)):
            corners = ((outline + centre + shift - (x1, y1)) * 16).astype(np.int32)
            cover = cv2.fillPoly(
                np.zeros(patch.shape, np.uint8), [corners], (255,) * 3, cv2.LINE_AA, 4
            )
            patch[:] = (patch + (paint - patch) * (cover / 255)).clip(0, 255)


def _recolour(image: Image, rng: np.random.Generator) -> Image:
    out: cv2.typing.MatLike = image
    grey = _is_grey(image)
    if grey and rng.random() < 0.2:  # thermal cameras often record in false colour
        out = cv2.applyColorMap(out, _PALETTES[rng.integers(len(_PALETTES))])
    elif not grey:
        saturation = 0.0 if rng.random() < 0.08 else np.exp(rng.normal(0.1, 0.35))
        mix = saturation * np.eye(3) + (1 - saturation) / 3
        if rng.random() < 0.2:
            mix = mix[rng.permutation(3)]
        out = cv2.transform(out, mix * np.exp(rng.normal(0, 0.06, (3, 1))))
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
    levels = (levels - 0.4) * np.exp(rng.normal(0.03, 0.22)) + 0.4 + rng.normal(0, 0.06)
    out = cv2.LUT(out, (levels.clip(0, 1) * 255).astype(np.uint8))
    effect = rng.random()
    if effect < 0.3:
        blurred = cv2.GaussianBlur(out, (0, 0), rng.uniform(0.5, 1.1))
        out = blurred if effect < 0.18 else cv2.addWeighted(out, 2.0, blurred, -1.0, 0)
    if rng.random() < 0.15:
        jpeg = cv2.imencode(".jpg", out, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 80))])[1]
        out = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return np.asarray(out, np.uint8)
