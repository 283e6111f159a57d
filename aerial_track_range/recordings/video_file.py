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

import av
import cv2
import numpy as np

from aerial_track_range.arrays import Floats, Image
from aerial_track_range.errors import InputError
from aerial_track_range.images import grey, require_size, shrunk
from aerial_track_range.recordings.cut_videos import CutVideo, lacks_index

SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".m4v", ".ts", ".mts", ".webm")
_SMALL_PIXELS = 1280 * 720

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
    `created_s` is the Unix time that the camera wrote."""

    def __init__(self, path: Path) -> None:
        self.path, self.cut = path, CutVideo(path) if lacks_index(path) else None
        self.count, self.length_s, self.created_s = 0, 0.0, None
        self.skipped: Counter[str] = Counter()
        try:
            if self.cut:
                self.fps = self.cut.fps
            else:
                with av.open(str(path.absolute())) as container:
                    stream = container.streams.video[0]
                    require_size((stream.width, stream.height), path)
                    self.count, self.fps = stream.frames, float(stream.average_rate or 30)
                    self.length_s = (container.duration or 0) / av.time_base
                    with suppress(KeyError, ValueError):
                        date = container.metadata["creation_time"].replace("Z", "+00:00")
                        self.created_s = datetime.fromisoformat(date).timestamp()
            (first,) = islice(self._decoded(threads=1), 1)
        except (av.FFmpegError, IndexError, ValueError) as error:
            raise InputError(
                f"{path} is not a bag, a folder of photos or a video that can be read."
            ) from error
        self._quarter_turns, self.encoding = round(first.rotation / 90) % 4, first.format.name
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
            yield from self.cut.pictures()
            return
        with av.open(str(self.path.absolute())) as container:
            stream = container.streams.video[0]
            decoder = stream.codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", threads
            # AVI has no times by which to tell the frames that were skipped.
            skipping = passed_s is not None and container.format.name.startswith(
                ("mov", "matroska")
            )
            decoder.skip_frame = "NONREF" if skipping else "DEFAULT"
            packets = (each for each in self._packets(container) if each.size)
            for packet in chain(packets, [None]):
                if (
                    skipping
                    and passed_s is not None
                    and packet
                    and packet.pts is not None
                    and not packet.is_discard
                ):
                    heapq.heappush(passed_s, float(packet.pts * (stream.time_base or 0)))
                try:
                    for picture in decoder.decode(packet):
                        picture.time_base = stream.time_base
                        yield picture
                except av.FFmpegError as error:
                    self._damaged(error.strerror)

    def _packets(
        self, container: av.container.InputContainer
    ) -> Iterator["av.Packet[av.VideoStream]"]:
        try:
            for packet in container.demux(video=0):
                if packet.is_corrupt:
                    self._damaged("a frame is not whole")
                else:
                    yield packet
        except av.FFmpegError as error:
            self._damaged(error.strerror)

    def _damaged(self, cause: str | None) -> None:
        if not self.skipped:
            _log.warning("%s is damaged, so some of it is left out: %s", self.path, cause)
        self.skipped["frames"] += 1
