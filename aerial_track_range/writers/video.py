"""annotated.mp4: H.264, with each frame at its own time."""

import os
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.ranging.result import Result
from aerial_track_range.readers.formats.mp4 import boxes
from aerial_track_range.writers.canvas import Canvas
from aerial_track_range.writers.ground_marks import GroundMarks
from aerial_track_range.writers.overlay import Annotations, Overlay

_TICK = Fraction(1, 1000)


class VideoWriter:
    """Photos are shown for a second each, and a gap in a video is cut to a second."""

    def __init__(self, folder: Path, fps: float) -> None:
        self._fps, self._path = fps, (folder / "annotated.mp4").absolute()
        # Fragments keep the file playable if the run is cut short, and are indexed at its end.
        options = {"movflags": "hybrid_fragmented", "frag_duration": "1000000"}
        self._container = av.open(str(self._path), "w", options=options)
        self._stream = self._container.add_stream(
            "h264",
            Fraction(fps).limit_denominator(1001),
            {"preset": "ultrafast", "crf": "24", "g": "60"},
        )
        self._stream.codec_context.time_base = _TICK
        self._stream.codec_context.thread_type = "FRAME"  # so that it encodes while we go on
        self._shown_s = 0.0
        self._last_s: float | None = None

    def add(self, image: Image, time_s: float, photo: bool) -> None:
        stream, coding = self._stream, self._stream.codec_context
        if self._last_s is None:
            coding.height, coding.width = (max(2, length // 2 * 2) for length in image.shape[:2])
        else:
            step_s = time_s - self._last_s
            self._shown_s += max(step_s, 0.002) if 0 < step_s <= 1 and not photo else 1 / self._fps
        self._last_s = time_s
        if image.shape[:2] != (coding.height, coding.width):
            image = np.asarray(cv2.resize(image, (coding.width, coding.height)), np.uint8)
        planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        picture = av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), format="yuv420p")
        picture.pts, picture.time_base = round(self._shown_s / _TICK), _TICK
        self._container.mux(stream.encode(picture))

    def close(self) -> None:
        try:
            with self._container:
                if self._last_s is not None:
                    self._container.mux(self._stream.encode(None))
        finally:
            self._drop_half_fragment()

    def _drop_half_fragment(self) -> None:
        """A full disk leaves one, which players take for damage."""
        found = list(boxes(self._path)) if self._path.exists() else []
        if any(each.name == b"moof" for each in found):
            ends = (each.end for each in found if each.whole and each.name in (b"moov", b"mdat"))
            os.truncate(self._path, max(ends, default=0))


class AnnotatedVideo(VideoWriter):
    def __init__(self, folder: Path, fps: float, trail_s: float) -> None:
        super().__init__(folder, fps)
        self._overlay, self._marks = Overlay(trail_s), GroundMarks()

    def write(self, result: Result, time_s: float) -> None:
        frame, ranges = result.frame, result.objects.ranges
        notes = Annotations(
            result.objects.tracks,
            np.column_stack([ranges.range_m, ranges.low_m, ranges.high_m]),
            ranges.flags,
            int(result.terrain.flags),
            result.lock,
            result.now_from_before,
        )
        canvas = Canvas(frame.image)
        self._marks.rings(canvas, result)
        self._marks.small_map(canvas, result.terrain, result.objects)
        picture = self._overlay.draw(canvas, notes, time_s, frame.name or f"{time_s:.1f} s")
        self.add(picture, time_s, photo=bool(frame.name))
