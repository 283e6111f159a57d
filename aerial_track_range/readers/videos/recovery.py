"""Decodes an MP4 or MOV that lost power before its index was written.

The pictures are all there, each unit after its length. What may be missing is the encoder's
parameters; those are borrowed from a whole video in the same folder.
"""

import logging
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.mp4 import boxes

_START = b"\0\0\0\1"
_LONGEST_UNIT = 2**25
# A length, then the header of a slice or of parameters.
_UNIT = {
    "h264": re.compile(
        rb"[\0\1]...[\x01\x06\x09\x21\x25\x27\x28\x41\x45\x47\x48\x61\x65\x67\x68]", re.S
    ),
    "hevc": re.compile(
        rb"[\0\1]...[\x00\x02\x04\x06\x0c\x0e\x10\x12\x26\x28\x2a\x40\x42\x44\x46\x4e\x50][\1-\3]",
        re.S,
    ),
}
_TRIED, _MOST_DONORS = 5, 20

_log = logging.getLogger(__name__)


def lacks_index(path: Path) -> bool:
    return _pictures_start(path) is not None


def _pictures_start(path: Path) -> int | None:
    """None unless the file has pictures and no whole index."""
    found = list(boxes(path))
    if any(each.name == b"moov" and each.whole for each in found):
        return None
    return next((each.start for each in found if each.name == b"mdat"), None)


class CutVideo:
    def __init__(self, path: Path) -> None:
        self._path, self._start = path, _pictures_start(path) or 0
        for codec, parameters, fps in self._candidates():
            self._codec, self._parameters = codec, parameters
            decoder = self._decoder()
            with suppress(av.FFmpegError):
                packets = chain(islice(self._packets(), _TRIED), [None])
                tried = [picture.is_corrupt for each in packets for picture in decoder.decode(each)]
                if tried and not any(tried):
                    self.fps = float(fps or decoder.framerate or 30)
                    _log.warning("%s was cut short. What was recorded until then is used.", path)
                    return
        raise InputError(
            f"{path} was cut short before its index was written, and its pictures cannot be "
            "decoded alone. Put a whole video from the same camera and settings in its folder."
        )

    def pictures(self) -> Iterator[av.VideoFrame]:
        decoder = self._decoder()
        for packet in chain(self._packets(), [None]):
            with suppress(av.FFmpegError):
                yield from decoder.decode(packet)

    def _candidates(self) -> Iterator[tuple[str, bytes | None, float | None]]:
        """The whole videos nearest by name, and then none."""
        others = sorted(
            p for p in self._path.parent.iterdir() if p.suffix.lower() in (".mp4", ".mov")
        )
        here = others.index(self._path) if self._path in others else 0
        for index in sorted(range(len(others)), key=lambda i: abs(i - here + 0.1))[:_MOST_DONORS]:
            with (
                suppress(av.FFmpegError, IndexError),
                av.open(str(others[index].absolute())) as other,
            ):
                stream = other.streams.video[0]
                if (codec := stream.codec_context).name in _UNIT and codec.extradata:
                    yield codec.name, codec.extradata, float(stream.average_rate or 0)
        for name in _UNIT:
            yield name, None, None

    def _decoder(self) -> av.VideoCodecContext:
        decoder = av.CodecContext.create(self._codec, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata, decoder.options = self._parameters, {"err_detect": "explode"}
        decoder.thread_count = 1
        return decoder

    def _units(self) -> Iterator[bytes]:
        """Passes over the sound and data that lie between the pictures."""
        pattern = _UNIT[self._codec]
        with (
            self._path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            at = follows = self._start
            while found := pattern.search(data, at):
                start = found.start()
                end = start + 4 + int.from_bytes(data[start : start + 4], "big")
                whole = start + 6 < end <= len(data) and end - start < _LONGEST_UNIT
                # An encoder never writes three zeros in a row within a unit.
                if (
                    whole
                    and data.find(b"\0\0\0", start + 4, end) < 0
                    and (start == follows or end - start > 16)
                ):
                    yield data[start + 4 : end]
                    at = follows = end
                elif start == follows and end > len(data):
                    return
                else:
                    at = start + 1

    def _packets(self) -> Iterator[Any]:
        """A picture's units together, marked as the decoder's parameters lead it to expect."""
        h264, packet, sliced = self._codec == "h264", bytearray(), False
        for unit in self._units():
            is_slice = unit[0] & 31 <= 5 if h264 else unit[0] >> 1 < 32
            opens = unit[1 if h264 else 2] >> 7 if is_slice else h264 or unit[0] >> 1 != 40
            if sliced and opens:
                yield av.Packet(bytes(packet))
                packet, sliced = bytearray(), False
            packet += (len(unit).to_bytes(4, "big") if self._parameters else _START) + unit
            sliced |= is_slice
        if sliced:
            yield av.Packet(bytes(packet))
