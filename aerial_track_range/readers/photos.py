"""A folder of photos from one camera, in the order of their names."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from aerial_track_range.common import arrays
from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.navigation.readings import BodyPose, Mount, Reading, Sensors
from aerial_track_range.readers.formats.image_files import as_bgr_bytes, require_size
from aerial_track_range.readers.photo_tags import NO_TAGS, PHOTO_FAULTS, PhotoTags, read_tags
from aerial_track_range.readers.resources import read_rig
from aerial_track_range.settings import Settings

_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
# The tags give the camera's own attitude, so the camera is the body.
_MOUNT = Mount(np.eye(3), np.zeros(3))

_log = logging.getLogger(__name__)


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def photos_in(folder: Path) -> list[Path]:
    """In the order of their names, with 9 before 10."""
    return sorted(
        filter(is_photo, folder.iterdir()),
        key=lambda p: re.sub(r"\d+", lambda digits: digits[0].zfill(20), p.name),
    )


class PhotoFolder:
    """East and north count from the first photo with a position, and up from the take-off point."""

    fps = 1.0

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.paths = photos_in(folder) if folder.is_dir() else [folder]
        self.count = len(self.paths)
        if not self.paths:
            raise InputError(f"{folder} holds no photos ({', '.join(_SUFFIXES)}) and is not a bag.")
        self._rig, self.skipped = read_rig(settings), Counter[str]()

    def frames(self) -> Iterator[Frame]:
        origin: Anchor | None = None
        stamp_ns = -NS
        for number, path in enumerate(self.paths, start=1):
            try:
                with Image.open(path) as photo:
                    require_size(photo.size, path)
                    tags = self._tags(photo, path)
                    image = _pixels(photo)
            except PHOTO_FAULTS as error:
                self.skipped["frames"] += 1
                _log.warning("%s cannot be read, so it is left out: %s", path.name, error)
                continue
            # Tags count whole seconds, so two photos can share one.
            stamp_ns = (
                stamp_ns + NS if tags.stamp_ns is None else max(tags.stamp_ns, stamp_ns + NS // 10)
            )
            if origin is None and tags.fix is not None:
                above_m = (tags.above_home_m or 0.0) * rotations.UP
                origin = Anchor(tags.fix.geodetic, above_m, tags.fix.datum)
            camera = self._rig.camera(photo.size, tags.camera)
            sensors = Sensors(camera, _MOUNT, _readings(stamp_ns, tags, origin))
            yield Frame(number, stamp_ns, image, sensors, path.name)

    def _tags(self, photo: Image.Image, path: Path) -> PhotoTags:
        """The picture may still show somebody."""
        try:
            return read_tags(photo)
        except (*PHOTO_FAULTS, InputError) as error:
            self.skipped["photos' tags"] += 1
            _log.warning("%s has damaged tags, so it is used without them: %s", path.name, error)
            return NO_TAGS


def _pixels(photo: Image.Image) -> arrays.Image:
    if photo.mode[0] in "IF":  # a thermal camera's counts or temperatures
        return as_bgr_bytes(np.asarray(photo))
    return np.asarray(cv2.cvtColor(np.asarray(photo.convert("RGB")), cv2.COLOR_RGB2BGR), np.uint8)


def _readings(stamp_ns: int, tags: PhotoTags, origin: Anchor | None) -> tuple[Reading, ...]:
    if tags.fix is None or tags.gimbal_deg is None or origin is None:
        return ()
    position_m = origin.to_local(np.array(tags.fix.geodetic))
    attitude = rotations.to_quaternion(rotations.world_from_camera(*tags.gimbal_deg))
    return BodyPose(stamp_ns, position_m, attitude), replace(tags.fix, stamp_ns=stamp_ns)
