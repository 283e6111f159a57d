"""What can go wrong between the ground and the landing watch: a lost view, and the encoder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from aerial_track_range.common.arrays import Image

FAULTS = ("frozen", "frozen_noisy", "frozen_clock", "glare", "veil", "shade", "covered")


def spoiled(images: Iterable[Image], fault: str, first: int, seed: int) -> Iterator[Image]:
    """From the image of index `first` on. All but a freeze affect an oval around the middle, which
    hides from about half of the default zone to all of it."""
    rng, last = np.random.default_rng(seed), None
    reach, middle, cover = rng.uniform(0.2, 0.45), rng.uniform(0.45, 0.55, 2), rng.uniform(60, 170)
    for index, image in enumerate(images):
        if index < first or not fault:
            yield (last := image)
            continue
        height, width = image.shape[:2]
        noise = 2 * rng.standard_normal((height, width, 1), np.float32)
        if fault.startswith("frozen"):
            last = image if last is None else last
            seen = last + noise * (fault == "frozen_noisy")
        else:
            y, x = np.ogrid[:height, :width]
            radius = np.hypot(x / width - middle[0], y / height - middle[1])
            share = ((reach - radius) / 0.06 + 1).clip(0, 1)[..., None]
            gain, level = {
                "glare": (1, 255),
                "veil": (0.15, 205),
                "shade": (0.06, 0),
                "covered": (0, cover),
            }[fault]
            seen = image + share * ((gain - 1.0) * image + level + noise)
        shown = np.ascontiguousarray(seen.clip(0, 255), np.uint8)
        if fault == "frozen_clock":  # inside the zone, where it is hardest to tell from life
            cv2.putText(shown, f"12:00:{index:03d}", (width // 3, height // 3), 0, 0.6, (255,) * 3)
        yield shown


def encode(images: Iterable[Image], path: Path, fps: int, quality: int = 23) -> None:
    """H.264 at a constant rate factor of `quality`, of which 23 is the encoder's default."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("h264", fps, {"crf": str(quality), "preset": "veryfast"})
        codec = stream.codec_context
        codec.thread_count = 1  # so that the result is the same on any machine
        for index, image in enumerate(images):
            if not index:
                codec.height, codec.width = image.shape[:2]
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        video.mux(stream.encode(None))
