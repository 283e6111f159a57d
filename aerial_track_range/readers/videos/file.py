"""Decodes a video file, with each picture's own time."""

import heapq
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.images import grey, shrunk
from aerial_track_range.readers.formats.image_files import MOST_PIXELS, require_size
from aerial_track_range.readers.formats.mp4 import boxes
from aerial_track_range.readers.videos.losses import Losses
from aerial_track_range.readers.videos.recovery import CutVideo, lacks_index

SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".m4v", ".ts", ".mts", ".webm")
_SMALL_PIXELS = 1280 * 720
# Encoders round a side to an even number of pixels, or to 16.
_SAME_ASPECT = 0.01

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VideoPicture:
    """A decoded picture, and the quarter turns that set it upright."""

    stored: av.VideoFrame
    quarter_turns: int

    @property
    def size(self) -> tuple[int, int]:
        size = self.stored.width, self.stored.height
        return size[::-1] if self.quarter_turns % 2 else size

    def bgr(self) -> Image:
        return self._upright(self.stored.to_ndarray(format="bgr24"))

    def grey(self, longest_px: int) -> Image:
        stored, form = self.stored, self.stored.format
        if not (form.name.startswith("yuv") and form.is_planar) or form.is_big_endian:
            return grey(self.bgr(), longest_px)
        bits = form.components[0].bits
        rows = np.frombuffer(stored.planes[0], np.uint8 if bits == 8 else np.uint16)  # type: ignore[call-overload]
        luma = rows.reshape(stored.height, -1)[:, : stored.width]
        if bits > 8:
            luma = cv2.convertScaleAbs(luma, alpha=2.0 ** (8 - bits))
        return self._upright(shrunk(luma, longest_px))

    def _upright(self, image: Floats) -> Image:
        return np.ascontiguousarray(
            np.rot90(image, self.quarter_turns) if self.quarter_turns else image
        )


class VideoFile:
    """`size` is that of the upright picture. `count` and `length_s` are 0 where unknown, and
    `created_s` is the Unix time that the camera wrote. `skipped` is as a recording's."""

    def __init__(self, path: Path) -> None:
        self.path, self.cut = path, CutVideo(path) if lacks_index(path) else None
        self.count, self.length_s, self.created_s = 0, 0.0, None
        self.skipped: Counter[str] = Counter()
        self._lost = 0
        try:
            if self.cut:
                self.fps = self.cut.fps
            else:
                with av.open(str(path.absolute())) as container:
                    stream = container.streams.video[0]
                    if (coding := stream.codec_context) is None:
                        raise ValueError("unknown coding")
                    require_size((coding.width, coding.height), path)
                    self.count, self.fps = stream.frames, float(stream.average_rate or 30)
                    self.length_s = (container.duration or 0) / av.time_base
                    with suppress(KeyError, ValueError):
                        date = container.metadata["creation_time"].replace("Z", "+00:00")
                        self.created_s = datetime.fromisoformat(date).timestamp()
            (first,) = islice(self._decoded(threads=1), 1)
            self._quarter_turns = round(first.rotation / 90) % 4
        except (av.FFmpegError, IndexError, ValueError) as error:
            raise InputError(
                f"{path} is not a bag, a folder of photos or a video that can be read."
            ) from error
        self.encoding = first.format.name
        self.size = VideoPicture(first, self._quarter_turns).size

    def pictures(self, all_of_them: bool = True) -> Iterator[tuple[float, VideoPicture | None]]:
        """With the seconds since the first. Unless `all_of_them` are wanted, one that no other
        depends on is None, which saves up to 40% of the decoding."""
        threads = int(self.size[0] * self.size[1] <= _SMALL_PIXELS)  # more would gain nothing
        first_s, passed_s = None, None if all_of_them else list[float]()
        for index, picture in enumerate(self._decoded(threads, passed_s)):
            time_s = (
                float(picture.pts * picture.time_base)
                if picture.time_base and picture.pts is not None
                else index / self.fps
            )
            while passed_s and passed_s[0] <= time_s:
                if (left_out_s := heapq.heappop(passed_s)) < time_s and first_s is not None:
                    yield left_out_s - first_s, None
            first_s = time_s if first_s is None else first_s
            yield time_s - first_s, VideoPicture(picture, self._quarter_turns)
        yield from ((left_out_s - (first_s or 0), None) for left_out_s in sorted(passed_s or ()))

    def _decoded(
        self, threads: int, passed_s: list[float] | None = None
    ) -> Iterator[av.VideoFrame]:
        """With `passed_s`, the decoder skips what it can, and that heap gets each packet's time."""
        if self.cut:
            yield from self._whole(self.cut.pictures())
            self._lose(1, "")  # nothing says how many frames were still to come
            return
        with av.open(str(self.path.absolute())) as container:
            losses = Losses(container, self.fps)
            # AVI has no times by which to tell the frames that were skipped.
            skipping = container.format.name.startswith(("mov", "matroska"))
            passed_s = passed_s if skipping else None
            yield from self._whole(self._pictures(container, losses, threads, passed_s))
            lost = losses.total(all_decoded=passed_s is None)
        if lost or self._ends_early():
            self._lose(max(lost, 1), "frames are missing")

    def _pictures(
        self,
        container: av.container.InputContainer,
        losses: Losses,
        threads: int,
        passed_s: list[float] | None,
    ) -> Iterator[av.VideoFrame]:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        decoder.options = {"max_pixels": str(MOST_PIXELS)}
        decoder.skip_frame = "DEFAULT" if passed_s is None else "NONREF"
        for packet in chain(_packets(container, losses), [None]):
            if passed_s is not None and packet and packet.pts is not None and not packet.is_discard:
                heapq.heappush(passed_s, float(packet.pts * (stream.time_base or 0)))
            try:
                for picture in decoder.decode(packet):
                    losses.picture(picture)
                    picture.time_base = stream.time_base
                    yield picture
            except av.FFmpegError:
                losses.error()

    def _whole(self, pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        """Without those that the decoder has patched up, or that do not fit the first one's lens.

        One that is merely of another resolution is scaled to the first one's.
        """
        self._lost, size = 0, None
        for picture in pictures:
            width, height = size = size or (picture.width, picture.height)
            if picture.is_corrupt:
                self._lose(1, "a frame is not whole")
            elif (picture.width, picture.height) == size:
                yield picture
            elif abs(picture.width * height / (picture.height * width) - 1) < _SAME_ASPECT:
                yield picture.reformat(width, height)
            else:
                self._lose(1, "a frame has another shape than the first")

    def _ends_early(self) -> bool:
        """An MP4 in fragments states no length, but its last box shows a cut."""
        return any(box.name in (b"moof", b"mdat") and not box.whole for box in boxes(self.path))

    def _lose(self, count: int, cause: str) -> None:
        if cause and not self.skipped["frames"]:
            _log.warning("%s is damaged, so some of it is left out: %s.", self.path, cause)
        self._lost += count
        # The file may be read more than once.
        self.skipped["frames"] = max(self.skipped["frames"], self._lost)


def _packets(
    container: av.container.InputContainer, losses: Losses
) -> Iterator["av.Packet[av.VideoStream]"]:
    index = container.streams.video[0].index
    try:
        packet: Any
        for packet in container.demux():
            if not packet.size:
                continue
            losses.packet(packet)
            if packet.stream.index == index and packet.is_corrupt:
                losses.error()
            elif packet.stream.index == index:
                yield packet
    except av.FFmpegError:
        losses.error()
