"""What every reader gives, and the choice of reader for a path."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.readers.bag import Bag
from aerial_track_range.readers.bags.files import is_bag
from aerial_track_range.readers.photos import PhotoFolder, is_photo
from aerial_track_range.readers.telemetry.formats import READERS
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings


class Recording(Protocol):
    """`count` is 0 where the number of frames is not known beforehand.

    `skipped` counts what was left out so far, by kind. Its key "frames" counts the frames that
    could not be read, and at least one where a damaged file hides their number.
    """

    count: int
    fps: float
    skipped: Counter[str]

    def frames(self) -> Iterator[Frame]: ...


def open_recording(
    path: Path,
    settings: Settings,
    topics: Mapping[str, str] | None = None,
    telemetry: Path | None = None,
    time_offset_s: float | None = None,
    images_only: bool = False,
) -> Recording:
    """`topics` chooses among a bag's topics by role, such as `image`."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and path.suffix.lower() in READERS:
        raise InputError(f"{path} holds no images. Give the video, and this as its --telemetry.")
    if not (is_bag(path) or path.is_dir() or is_photo(path)):
        return Video(path, settings, telemetry, time_offset_s, images_only)
    if telemetry or time_offset_s is not None:
        raise InputError(f"--telemetry and --time-offset are for a video, which {path} is not.")
    return Bag(path, settings, topics or {}) if is_bag(path) else PhotoFolder(path, settings)
