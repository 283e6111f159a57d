"""A video as frames, with the telemetry that goes with it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError, OtherTableError
from aerial_track_range.frame import Frame
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.readings import Sensors
from aerial_track_range.readers.resources import read_rig
from aerial_track_range.readers.telemetry import line_up
from aerial_track_range.readers.telemetry.formats import logs_beside, read_log
from aerial_track_range.readers.telemetry.grading import grade_of
from aerial_track_range.readers.telemetry.line_up import Offset
from aerial_track_range.readers.telemetry.log import Log
from aerial_track_range.readers.telemetry.playback import Playback
from aerial_track_range.readers.telemetry.subtitles import embedded_subtitles
from aerial_track_range.readers.videos.file import VideoFile
from aerial_track_range.settings import Settings

# A video mode may crop the sensor that the subtitles' focal length is for.
_SUBTITLE_FOCAL_SPREAD = 0.05
_SUBTITLES = Offset(0.0, 0.1, "the subtitles' times")

_log = logging.getLogger(__name__)


class Video:
    """`time_offset_s` runs from the log's first position to the first frame; unset, it is found.

    Without `telemetry`, the video's own is used unless `alone`.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        telemetry: Path | None = None,
        time_offset_s: float | None = None,
        alone: bool = False,
    ) -> None:
        self.file, self._settings, self._time_offset_s = VideoFile(path), settings, time_offset_s
        self.count, self.fps = self.file.count, self.file.fps
        self.skipped, self.decodes_all = self.file.skipped, True
        self._rig = read_rig(settings)
        self._given = self._rig.camera(self.file.size)
        self.log = _usable(read_log(telemetry)) if telemetry else None if alone else self._own_log()
        if self.log is None and time_offset_s is not None:
            raise InputError(f"--time-offset needs a log, and {path} has none. Give --telemetry.")
        if self.log and self.log.skipped:
            self.skipped.update(self.log.skipped)
            _log.warning("%s is damaged, so some of its messages are left out.", self.log.path)
        self.camera = lru_cache(1)(self._camera)  # an equal camera keeps its tables

    @cached_property
    def offset(self) -> Offset | None:
        if (log := self.log) is None:
            return None
        start_s, end_s = log.span_s
        if self._time_offset_s is not None:
            offset = Offset(start_s + self._time_offset_s, 0.2, "--time-offset")
        elif log.video_time:
            offset = _SUBTITLES
        else:
            offset = line_up.line_up(log, self._small(), self.file.length_s, self.file.created_s)
        if not start_s - (self.file.length_s or 1e5) <= offset.seconds <= end_s:
            raise InputError(
                f"By {offset.basis}, {log.path} runs from {start_s - offset.seconds:.1f} s to "
                f"{end_s - offset.seconds:.1f} s, outside the video. Give --time-offset."
            )
        return offset

    def frames(self) -> Iterator[Frame]:
        sensors, playback, shown = Sensors(self._given), None, None
        if self.log and self.offset:
            grade = grade_of(self.log, self._settings.navigation, self.offset.sigma_s)
            playback = Playback(self.log, self.offset.seconds, grade, self._settings, self._rig)
        for number, (time_s, picture) in enumerate(self.file.pictures(self.decodes_all), start=1):
            stamp_ns = round(time_s * NS)
            if playback:
                sensors = playback.sensors(stamp_ns, self.camera(playback.focal_at(stamp_ns)))
            if shown := picture or shown:
                yield Frame(number, stamp_ns, shown, sensors, decoded=picture is not None)

    def _camera(self, focal_mm: float | None) -> Camera | None:
        """A calibration is taken to be for the lens as it is at the log's start."""
        if self.log is None or focal_mm is None:
            return self._given or (Camera.usual(*self.file.size) if self.log else None)
        if self._given:
            zoom = focal_mm / float(self.log.focal_mm.values[0, 0])
            return replace(self._given, fx=self._given.fx * zoom, fy=self._given.fy * zoom)
        return replace(Camera.equivalent(*self.file.size, focal_mm), spread=_SUBTITLE_FOCAL_SPREAD)

    def _small(self) -> Iterator[Frame]:
        due_s = 0.0
        for time_s, picture in self.file.pictures():
            if picture and time_s >= due_s:
                due_s = time_s + 0.9 * line_up.STEP_S
                yield Frame(0, round(time_s * NS), picture)

    def _own_log(self) -> Log | None:
        """A file that merely shares the video's name need not be telemetry."""
        path, problems = self.file.path, []
        for beside in logs_beside(path):
            try:
                return _usable(read_log(beside))
            except OtherTableError:
                continue
            except InputError as error:
                problems.append(error)
        try:
            if not self.file.cut and (log := embedded_subtitles(path)):
                return _usable(log)
        except InputError as error:
            problems.append(error)
        if problems:
            _log.warning("%s The video is followed without it.", problems[0])
        return None


def _usable(log: Log) -> Log:
    if not log.places.has_height:
        raise InputError(f"{log.path} holds no height, so it cannot give the terrain a scale.")
    return log
