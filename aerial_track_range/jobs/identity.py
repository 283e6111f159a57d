"""Tells recordings apart by what they hold, since every memory card has its own DJI_0001."""

import hashlib
import os
from pathlib import Path

from aerial_track_range.readers.bags.files import is_bag
from aerial_track_range.readers.photos import photos_in
from aerial_track_range.readers.telemetry.formats import logs_beside

# A file's ends hold its dates, tags and index, and reading no more keeps a full card quick.
_END_BYTES = 2**16


def identity(recording: Path) -> str:
    """The same wherever the recording is copied or mounted. A video's log is part of it."""
    if recording.is_file():
        files = [recording, *logs_beside(recording)]
    elif is_bag(recording):
        files = sorted(filter(Path.is_file, recording.glob("[!.]*")))
    else:
        files = list(filter(Path.is_file, photos_in(recording)))
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            head, size = file.read(_END_BYTES), file.seek(0, os.SEEK_END)
            file.seek(max(size - _END_BYTES, 0))
            digest.update(b"%d %b%b" % (size, head, file.read()))
    return digest.hexdigest()[:32]
