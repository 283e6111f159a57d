"""Chooses what to paste into a crop, how large, and where."""

from collections.abc import Callable

import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.training.pasting import clutter
from aerial_track_range.training.pasting.buildings import town
from aerial_track_range.training.pasting.cutouts import varied
from aerial_track_range.training.pasting.figures import figure
from aerial_track_range.training.pasting.lorries import lorry
from aerial_track_range.training.pasting.sprite import Sprite, blend, noise, posed

# Drawing a sprite takes ten times as long as pasting it, so a stock is drawn once and reused.
_STOCK = 5000
# Close views are rare in the labelled sets and common in use.
_USUAL_PX, _CLOSE_PX, _CLOSE_SHARE = (13, 85), (85, 200), 0.14
_PEOPLE_SHARE, _LORRY_SHARE = 0.7, 0.2
_DRAWN_SHARE, _SCRAP_SHARE, _HIDDEN_SHARE = 0.4, 0.1, 0.2
_TOWNS, _TOWN_PX = 160, (130, 330)
# In grey levels over the box. To call anything fainter a person would teach the network to guess.
_LEAST_CONTRAST = 17


class Paster:
    """`empty_image` gives an image that holds no object, to cut scraps from."""

    def __init__(
        self,
        cutouts: dict[str, list[Image]],
        empty_image: Callable[[np.random.Generator], Image] | None,
    ) -> None:
        self._cutouts, self._empty_image = cutouts, empty_image
        self._stock: dict[tuple[bool, int], Sprite] = {}
        self._towns: dict[int, Sprite] = {}

    def paste(
        self, image: Image, taken: Floats, objects: int, things: int, rng: np.random.Generator
    ) -> tuple[Floats, list[str]]:
        """Pastes up to that many objects and things of clutter, clear of the `taken` boxes.

        Gives their boxes and classes. Clutter has an empty name, and a half hidden or faint object
        is named `ignore`.
        """
        boxes, names = [], []
        # Objects are lit as their surroundings are, within limits: a white shirt can be in a wood.
        light = np.clip(image[::8, ::8].mean() / 110, 0.3, 1.3) ** 0.5
        for is_object in rng.permutation([True] * objects + [False] * things).tolist():
            sprite = self._sprite(is_object, int(rng.integers(_STOCK)))
            close = rng.random() < _CLOSE_SHARE
            size_px = np.exp(rng.uniform(*np.log(_CLOSE_PX if close else _USUAL_PX)))
            pixels, box = posed(sprite, size_px, rng)
            x, y = rng.uniform(-box[:2], np.subtract(image.shape[1::-1], box[2:]).clip(1 - box[:2]))
            box += (x := int(x), y := int(y), x, y)
            smaller = np.minimum(box_math.areas(box), box_math.areas(taken))
            if (box_math.shared_area(box, taken) > 0.15 * smaller).any():
                continue
            pixels[..., :3] *= light * np.exp(rng.normal(0.05, 0.2) + rng.normal(0, 0.04, 3))
            shown = _hide(pixels, rng) if size_px > 25 and rng.random() < _HIDDEN_SHARE else 1
            x1, y1, x2, y2 = box.clip(0).astype(int)
            before = image[y1 : y2 + 1, x1 : x2 + 1].astype(float)
            blend(image, pixels, x, y)
            contrast = np.sqrt(np.mean((image[y1 : y2 + 1, x1 : x2 + 1] - before) ** 2))
            taken = np.vstack([taken, box])
            boxes.append(box)
            plain = shown > 0.5 and contrast > _LEAST_CONTRAST
            names.append(sprite.name if plain or not sprite.name else "ignore")
        return box_math.clipped(np.reshape(boxes, (-1, 4)), *image.shape[1::-1]), names

    def build_town(self, image: Image, rng: np.random.Generator) -> None:
        """Covers much of an empty image with distant houses."""
        if (number := int(rng.integers(_TOWNS))) not in self._towns:
            self._towns[number] = town(np.random.default_rng(number))
        for _ in range(rng.integers(1, 4)):
            pixels, box = posed(self._towns[number], rng.uniform(*_TOWN_PX), rng, sway=0.02)
            x, y = rng.uniform(0, image.shape[1::-1]) - box_math.centres(box)
            haze = rng.uniform(0, 0.45)
            pixels[..., :3] += haze * (pixels[..., 3:] * rng.uniform(0.5, 0.85) - pixels[..., :3])
            blend(image, pixels, int(x), int(y))

    def _sprite(self, is_object: bool, number: int) -> Sprite:
        if (key := (is_object, number)) not in self._stock:
            draw = self._object if is_object else self._clutter
            self._stock[key] = draw(np.random.default_rng(key))
        return self._stock[key]

    def _object(self, rng: np.random.Generator) -> Sprite:
        others = sorted(set(self._cutouts) - {"person"})
        if (choice := rng.random()) < _LORRY_SHARE:
            return lorry(rng)
        name = str(rng.choice(others)) if others and choice < 1 - _PEOPLE_SHARE else "person"
        if name not in self._cutouts or (name == "person" and rng.random() < _DRAWN_SHARE):
            return figure(rng)
        return varied(self._cutouts[name][rng.integers(len(self._cutouts[name]))], name, rng)

    def _clutter(self, rng: np.random.Generator) -> Sprite:
        if self._empty_image and rng.random() < _SCRAP_SHARE:
            return clutter.scrap(self._empty_image(rng), rng)
        return clutter.KINDS[rng.integers(len(clutter.KINDS))](rng)


def _hide(pixels: Floats, rng: np.random.Generator) -> float:
    """Lets the ground show through in patches, as if it grew over; gives the share that is left."""
    density = noise(pixels.shape, 4, rng) + 0.5 * noise(pixels.shape, 14, rng)
    before = pixels[..., 3].sum()
    pixels *= (3 * (density + rng.uniform(0.4, 1.2))).clip(0, 1)[..., None]
    return float(pixels[..., 3].sum() / max(before, 1))
