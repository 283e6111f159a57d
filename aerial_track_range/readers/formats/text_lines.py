"""The lines of a user's text file, which may be gzipped, within the limits on its size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import LONGEST_LINE, MOST_LINES, MOST_TEXT_BYTES

_BLOCK_BYTES = 2**20


def text_lines(path: Path) -> Iterator[str]:
    """Lines end in \\n however they were saved, but for a last one that had no end."""
    with io.TextIOWrapper(_content(path), "utf-8-sig") as file:
        try:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE and line[-1] != "\n":
                    raise InputError(
                        f"{path}, line {number} is longer than {LONGEST_LINE:,} characters, "
                        "which is the limit."
                    )
                yield line
        except UnicodeDecodeError as error:
            raise InputError(f"{path} cannot be read as text in UTF-8: {error}") from error


def _content(path: Path) -> io.BytesIO:
    """Counting bytes is a hundred times faster than parsing rows, so all of it comes first."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    content, line_feeds, returns = io.BytesIO(), 0, 0
    try:
        with opener(path, "rb") as file:
            while block := file.read(_BLOCK_BYTES):
                line_feeds, returns = line_feeds + block.count(b"\n"), returns + block.count(b"\r")
                content.write(block)
                if max(line_feeds, returns) > MOST_LINES or content.tell() > MOST_TEXT_BYTES:
                    raise InputError(
                        f"{path} is over the limit of {MOST_LINES:,} lines or "
                        f"{MOST_TEXT_BYTES / 1e6:g} MB of text. Split it."
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from error
    content.seek(0)
    return content
