"""Turns recordings into frames with boxes, for correcting in labelme and then for training."""

import glob
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.detector import Detector
from aerial_track_range.readers.bags.files import is_bag
from aerial_track_range.readers.formats.image_files import read_image
from aerial_track_range.readers.formats.tables import read_table, rows_by_key
from aerial_track_range.readers.labels import labelme
from aerial_track_range.readers.labels.search import find_sets
from aerial_track_range.readers.labels.sets import LabelledImage, LabelledSet
from aerial_track_range.readers.recording import open_recording
from aerial_track_range.settings import Settings
from aerial_track_range.writers.folder import locked

SPLITS = ("train", "val")
_VIDEOS = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".ts", ".mts", ".webm")
Sample = tuple[int, Image, LabelledImage]


class _Recorded:
    """Its boxes are those of a CSV of the same name, else the detector's, if there is one."""

    def __init__(self, path: Path, every: int, detector: Detector | None) -> None:
        self._path, self._every, self._detector = path, every, detector
        self._recording = open_recording(path, Settings(), images_only=True)
        self._given: dict[object, LabelledImage] | None = None
        self.kind = ""
        if path.is_file() and (beside := path.with_suffix(".csv")).exists():
            table = read_table(beside, ("frame", "x1", "y1", "x2", "y2", "class"))
            boxes, classes = table.numbers("x1", "y1", "x2", "y2"), table.text("class")
            self._given = {
                frame: LabelledImage.of(path, zip(boxes[rows], classes[rows], strict=True))
                for frame, rows in rows_by_key(table.frames()).items()
            }
            self.kind = max(Counter(classes.tolist()).items(), key=lambda c: c[1], default=("",))[0]

    def samples(self) -> Iterator[Sample]:
        for frame in islice(self._recording.frames(), 0, None, self._every):
            item = LabelledImage.of(self._path, [], checked=self._given is not None)
            if self._given is not None:
                item = self._given.get(frame.number, item)
            elif self._detector:
                found = self._detector.of(frame)
                item = replace(item, boxes=found.boxes, classes=found.classes)
            yield frame.number, frame.image, item


@dataclass(frozen=True)
class _Labelled:
    labelled: LabelledSet
    kind: str = ""

    def samples(self) -> Iterator[Sample]:
        for number, item in enumerate(self.labelled.images, start=1):
            yield number, read_image(item.path), item


def write_dataset(
    inputs: Sequence[Path],
    out: Path,
    every: int,
    val_share: float,
    detector: Detector | None,
    progress: Callable[[int, int], object] = lambda *_: None,
) -> dict[str, list[LabelledImage]]:
    """Adds to `out`, and never replaces a frame there, since a person may have corrected it."""
    clips: dict[str, _Recorded | _Labelled] = {}
    for name, clip in (pair for path in inputs for pair in _clips(path, every, detector)):
        names = (f"{name}-{count}" if count > 1 else name for count in range(1, len(clips) + 2))
        clips[next(each for each in names if each not in clips)] = clip
    with locked(out):
        return _write_clips(clips, out, val_share, progress)


def _write_clips(
    clips: dict[str, _Recorded | _Labelled],
    out: Path,
    val_share: float,
    progress: Callable[[int, int], object],
) -> dict[str, list[LabelledImage]]:
    for name in clips:
        if there := next(out.glob(f"*/{glob.escape(name)}_{'[0-9]' * 6}.*"), None):
            raise InputError(f"{there} already exists. Leave {name} out, or choose another --out.")
    held_out = _held_out(clips, val_share)
    written: dict[str, list[LabelledImage]] = {split: [] for split in SPLITS}
    for done, (name, clip) in enumerate(clips.items(), start=1):
        split = SPLITS[name in held_out]
        (out / split).mkdir(parents=True, exist_ok=True)
        for number, image, item in clip.samples():
            item = replace(item, path=out / split / f"{name}_{number:06}.jpg")
            item.path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
            labelme.write(item, (image.shape[1], image.shape[0]))
            written[split].append(item)
        progress(done, len(clips))
    return written


def _clips(
    path: Path, every: int, detector: Detector | None
) -> list[tuple[str, _Recorded | _Labelled]]:
    if path.is_dir() and not is_bag(path):
        if videos := [p for p in sorted(path.glob("[!.]*")) if p.suffix.lower() in _VIDEOS]:
            return [(video.stem, _Recorded(video, every, detector)) for video in videos]
        if sets := list(find_sets(path)):
            return [(each.name.replace("/", "-"), _Labelled(each)) for each in sets]
    return [(path.absolute().stem, _Recorded(path, every, detector))]


def _held_out(clips: dict[str, _Recorded | _Labelled], share: float) -> set[str]:
    """Whole clips, evenly from each class where that is known. Sets already split stay so."""
    split = {n for n, c in clips.items() if isinstance(c, _Labelled) and c.labelled.held_out}
    if split or not share or len(clips) < 2:
        return split
    order = sorted(clips, key=lambda name: (clips[name].kind, zlib.crc32(name.encode())))
    count = int(np.clip(round(share * len(order)), 1, len(order) - 1))
    return {order[int((index + 0.5) * len(order) / count)] for index in range(count)}
