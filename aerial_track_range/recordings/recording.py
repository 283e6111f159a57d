"""What every reader gives, and the choice of reader for a path."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from aerial_track_range.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.recordings.bag import Bag, is_bag
from aerial_track_range.recordings.photos import PhotoFolder, is_photo
from aerial_track_range.recordings.video import Video
from aerial_track_range.settings import Settings


class Recording(Protocol):
    """`count` is 0 where the number of frames is not known beforehand."""

    count: int
    fps: float

    def frames(self) -> Iterator[Frame]: ...


def open_recording(
    path: Path, settings: Settings, topics: Mapping[str, str] | None = None
) -> Recording:
    """`topics` chooses among a bag's topics by role, such as `image`."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if is_bag(path):
        return Bag(path, settings, topics or {})
    return PhotoFolder(path, settings) if path.is_dir() or is_photo(path) else Video(path, settings)
