"""Decodes a video file, with each picture's own time."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

import av

from aerial_track_range.errors import InputError
from aerial_track_range.images import require_size
from aerial_track_range.recordings.cut_videos import CutVideo, lacks_index

SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".m4v", ".ts", ".mts", ".webm")

_log = logging.getLogger(__name__)


class VideoFile:
    """`size` is that of the upright picture. `count` and `length_s` are 0 where unknown, and
    `created_s` is the Unix time that the camera wrote."""

    def __init__(self, path: Path) -> None:
        self.path, self.cut = path, CutVideo(path) if lacks_index(path) else None
        self.count, self.length_s, self.created_s = 0, 0.0, None
        self._warned = False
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
        self.quarter_turns = round(first.rotation / 90) % 4
        self.size = (
            (first.height, first.width) if self.quarter_turns % 2 else (first.width, first.height)
        )
        self.encoding = first.format.name

    def pictures(self, threads: int = 0) -> Iterator[tuple[float, av.VideoFrame]]:
        """With the seconds since the first. They still lie as they are stored."""
        first_s = None
        for index, picture in enumerate(self._decoded(threads)):
            time_s = index / self.fps if picture.time is None else picture.time
            first_s = time_s if first_s is None else first_s
            yield time_s - first_s, picture

    def _decoded(self, threads: int) -> Iterator[av.VideoFrame]:
        if self.cut:
            yield from self.cut.pictures()
            return
        with av.open(str(self.path.absolute())) as container:
            stream = container.streams.video[0]
            decoder = stream.codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", threads
            packets = (each for each in self._packets(container) if each.size)
            for packet in chain(packets, [None]):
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
        if not self._warned:
            _log.warning("%s is damaged, so some of it is left out: %s", self.path, cause)
        self._warned = True
