"""Counts the frames that a video file should have given and did not."""

from typing import Any

import av

# What an AVI that was written to a pipe gives as its number of frames.
_UNKNOWN_FRAMES = 2**30
# Codings in which every packet is one picture, or one of an interlaced picture's two fields.
_PICTURE_A_PACKET = ("h264", "hevc")
# Between two Matroska blocks lie at most the headers of a cluster and of a block.
_MOST_OVERHEAD_BYTES = 128


class Losses:
    """Is told of each packet, picture and error in one pass over a file.

    FFmpeg passes over much damage without an error, so the file's own accounts are checked too.
    """

    def __init__(self, container: av.container.InputContainer, fps: float) -> None:
        stream, self._fps = container.streams.video[0], fps
        self._index, self._matroska = stream.index, container.format.name.startswith("matroska")
        self._comparable = stream.codec_context.name in _PICTURE_A_PACKET
        self._errors = self._unanswered = self._holes = 0
        self._reached_s, self._reached_byte, self._end_s = 0.0, 0, _stated_end_s(container, fps)

    def packet(self, packet: Any) -> None:
        """Of any stream."""
        ours = packet.stream.index == self._index
        self._unanswered += ours and not packet.is_discard
        ticks = packet.dts if packet.pts is None else packet.pts
        if (ours or self._matroska) and ticks is not None and packet.time_base:
            length_s = max(float((packet.duration or 0) * packet.time_base), 1 / self._fps)
            self._reached_s = max(self._reached_s, float(ticks * packet.time_base) + length_s)
        if self._matroska and packet.pos is not None:
            self._holes += 0 < self._reached_byte < packet.pos - _MOST_OVERHEAD_BYTES
            self._reached_byte = max(self._reached_byte, packet.pos) + packet.size

    def picture(self, picture: av.VideoFrame) -> None:
        self._unanswered -= 1
        self._comparable &= not picture.interlaced_frame

    def error(self) -> None:
        self._errors += 1

    def total(self, all_decoded: bool) -> int:
        """At the file's end. A hole of unknown length counts as one frame."""
        unanswered = self._unanswered if self._comparable and all_decoded else 0
        unreached = max(round((self._end_s - self._reached_s) * self._fps), 0)
        return max(self._errors, unanswered) + self._holes + unreached


def _stated_end_s(container: av.container.InputContainer, fps: float) -> float:
    """0 for a format that states no length, which FFmpeg only guesses from what is there."""
    name, stream = container.format.name, container.streams.video[0]
    if name.startswith("matroska"):  # that of its longest stream
        return (container.duration or 0) / av.time_base
    ticks = 0
    if name.startswith("mov") and stream.duration is None:
        return stream.frames / fps
    if name.startswith("mov"):
        ticks = (stream.start_time or 0) + (stream.duration or 0)
    elif name == "avi" and stream.frames < _UNKNOWN_FRAMES:
        ticks = stream.frames
    return float(ticks * (stream.time_base or 0))
