"""Changes to a crop's look and content that leave its labels true."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.training.pasting.colours import bodywork

_PALETTES = (cv2.COLORMAP_INFERNO, cv2.COLORMAP_HOT, cv2.COLORMAP_PLASMA)


def is_grey(image: Image) -> bool:
    return np.array_equal(image[::16, ::16, 0], image[::16, ::16, 2])


def litter(image: Image, boxes: Floats, rng: np.random.Generator) -> None:
    """Scatters ragged blobs with shadows. The data is mostly of towns, and has no stones."""
    shadow, size = rng.normal(0, 0.35, 2), np.exp(rng.uniform(np.log(3), np.log(20)))
    for centre in rng.uniform(0, len(image), (rng.integers(2, 9), 2)):
        angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
        outline = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.6, 1.3, (9, 1))
        outline *= size * np.exp(rng.normal(0, 0.25, 2))
        x1, y1, x2, y2 = region = (
            np.r_[centre - 2.5 * size, centre + 2.5 * size].clip(0, len(image)).astype(int)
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


def pave(image: Image, rng: np.random.Generator) -> None:
    """Fades an empty crop into tarmac, concrete or sand. The empty sets have little smooth ground,
    and without it anything pale on grey is taken for a person in a thermal image."""
    warmth = rng.normal(0, 0.03) if rng.random() < 0.6 else rng.uniform(0, 0.3)
    ground = rng.uniform(70, 200) * (1 - warmth * np.array((1, 0.45, 0)))
    image[:] = (ground + rng.uniform(0.03, 0.3) * (image - image.mean(axis=(0, 1)))).clip(0, 255)


def repaint(image: Image, boxes: Floats, rng: np.random.Generator) -> None:
    """Tints the pale parts of some vehicles. Most real ones are white or grey, and a network that
    has seen vivid colours only on clothes takes an orange lorry for people."""
    for box in boxes[rng.random(len(boxes)) < 0.5]:
        x1, y1, x2, y2 = np.round(box).astype(int)
        if min(x2 - x1, y2 - y1) < 6:
            continue
        patch = image[y1:y2, x1:x2]
        paleness = patch.min(axis=2).astype(np.float32)
        ground = np.median(np.r_[paleness[[0, -1]].ravel(), paleness[:, [0, -1]].ravel()])
        cover = ((paleness - ground - 10) / 35).clip(0, 1)[..., None]
        patch[:] = patch * (1 + cover * ((bodywork(rng) / 235).clip(0, 1) - 1))


def overgrow(image: Image, boxes: Floats, rng: np.random.Generator) -> Floats:
    """Lays leafy patches over the image, and gives the share of each box that they hide."""
    size = image.shape[1::-1]

    def noise(fewest: int, most: int) -> Floats:
        cells = rng.integers(fewest, most)
        values = rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(values, size, interpolation=cv2.INTER_CUBIC)

    leaves, clumps = noise(40, 130), noise(14, 30)
    density = noise(4, 9) + 0.3 * clumps + 0.25 * leaves
    cover = (4 * (density - rng.uniform(0.5, 1.1))).clip(0, 1)
    tint = np.full(3, 1.3) if is_grey(image) else rng.uniform((0.4, 0.9, 0.6), (0.9, 1.1, 1.0))
    shade = rng.uniform(30, 130) * (1 + rng.uniform(0.3, 1.2) * (0.3 * leaves + 0.25 * clumps))
    paint = cv2.merge([cv2.convertScaleAbs(shade, alpha=gain) for gain in tint])
    image[:] = cv2.blendLinear(paint, image, cover, 1 - cover)
    corners = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).astype(int)
    return np.array([cover[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in corners])


def compressed(image: Image, quality: int) -> Image:
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)


def recoloured(image: Image, rng: np.random.Generator) -> Image:
    """As another camera might have seen it, in other light and air."""
    out: Floats = image
    if is_grey(image):
        if rng.random() < 0.2:  # by day the ground is the hotter, and some cameras show hot black
            out = cv2.bitwise_not(out)
        if rng.random() < 0.1:
            out = cv2.applyColorMap(out, _PALETTES[rng.integers(len(_PALETTES))])
    else:
        saturation = 0.0 if rng.random() < 0.12 else np.exp(rng.normal(0.05, 0.35))
        mix = saturation * np.eye(3) + (1 - saturation) / 3
        if rng.random() < 0.2:
            mix = mix[rng.permutation(3)]
        out = cv2.transform(out, mix * np.exp(rng.normal(0, 0.06, (3, 1))))
        if saturation == 0 and rng.random() < 0.3:
            out = cv2.bitwise_not(out)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.25))
    levels = (levels - 0.4) * np.exp(rng.normal(0.03, 0.22)) + 0.4 + rng.normal(0, 0.06)
    air = rng.random()
    if air < 0.1:  # haze or flare
        tint = rng.normal(0, 0.1, 1 if is_grey(image) else 3)
        levels = levels + (rng.uniform(0.2, 0.9) + tint - levels) * rng.uniform(0.3, 0.7)
    elif air < 0.18:  # badly exposed
        levels = levels * rng.choice((0.4, 1.9))
    table = np.broadcast_to(levels.clip(0, 1) * 255, (256, 3)).astype(np.uint8, order="C")
    out = cv2.LUT(out, table[None])
    effect = rng.random()
    if effect < 0.25:
        blurred = cv2.GaussianBlur(out, (0, 0), rng.uniform(0.5, 1.2))
        out = blurred if effect < 0.15 else cv2.addWeighted(out, 2.0, blurred, -1.0, 0)
    if rng.random() < 0.15:
        out = compressed(np.asarray(out, np.uint8), int(rng.integers(30, 80)))
    return np.asarray(out, np.uint8)
