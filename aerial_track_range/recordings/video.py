"""A video file, with each frame's own time."""

import logging
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from aerial_track_range.errors import InputError
from aerial_track_range.frame import NS, Frame, Sensors
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.recordings.camera_file import read_camera
from aerial_track_range.settings import Settings

_log = logging.getLogger(__name__)


class Video:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        try:
            with av.open(str(path.absolute())) as container:
                stream = container.streams.video[0]
                self.count, self.fps = stream.frames, float(stream.average_rate or 30)
                size = stream.codec_context.width, stream.codec_context.height
        except (av.FFmpegError, IndexError) as error:
            raise InputError(
                f"{path} is not a bag, a folder of photos or a video that can be read."
            ) from error
        camera = read_camera(Path(settings.camera)).resized(*size) if settings.camera else None
        if camera is None and settings.field_of_view_deg:
            camera = Camera.spanning(*size, settings.field_of_view_deg)
        self._sensors = Sensors(camera)

    def frames(self) -> Iterator[Frame]:
        number = 0
        with av.open(str(self._path.absolute())) as container:
            try:
                for number, picture in enumerate(container.decode(video=0), start=1):
                    time_s = (number - 1) / self.fps if picture.time is None else picture.time
                    image = np.asarray(picture.to_ndarray(format="bgr24"), np.uint8)
                    yield Frame(number, round(time_s * NS), image, self._sensors)
            except av.FFmpegError as error:
                _log.warning(
                    "%s is damaged after frame %d, so the rest is left out: %s",
                    self._path,
                    number,
                    error.strerror,
                )
