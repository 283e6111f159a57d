"""Time, place, gimbal angles and lens from a photo's EXIF and DJI XMP."""

import math
import re
import struct
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.readings import Fix

# A tag is an attribute as the aircraft writes it, and an element after some editors.
_DJI_TAG = re.compile(rb"drone-dji:(\w+)(?:=[\"']|>)\s*([-+]?\d+(?:\.\d*)?)\s*[\"'<]")
# date;fx,fy,cx,cy,k1,k2,p1,p2,k3
_DEWARP_DATA = re.compile(rb"drone-dji:DewarpData(?:=[\"']|>)([^\"'<]+)")
# The 35 mm equivalent is rounded and nominal, but never this far from a calibration.
_NOMINAL_FOCAL_TOLERANCE = 0.15
# Pillow passes a damaged file's values on as they come, so using one can fail in any of these ways.
PHOTO_FAULTS = (
    *(OSError, SyntaxError, ValueError, TypeError, LookupError, ArithmeticError, EOFError),
    *(struct.error, Image.DecompressionBombError),
)
# The tags do not say what altitude is measured from, and it differs between aircraft.
DATUM = "photo altitude tag"
_GEO_KEYS = 34735


@dataclass(frozen=True)
class PhotoTags:
    """`gimbal_deg` is tilt below the horizon, heading and roll. `above_home_m` is barometric.
    `mapped` marks a GeoTIFF."""

    stamp_ns: int | None
    fix: Fix | None
    above_home_m: float | None
    gimbal_deg: tuple[float, float, float] | None
    camera: Camera | None
    mapped: bool = False


NO_TAGS = PhotoTags(None, None, None, None, None)


def read_tags(photo: Image.Image) -> PhotoTags:
    exif = photo.getexif()
    details, gps = exif.get_ifd(ExifTags.IFD.Exif), exif.get_ifd(ExifTags.IFD.GPSInfo)
    xmp = photo.info.get("xmp", b"")
    dji = {name.decode(): float(value) for name, value in _DJI_TAG.findall(xmp)}
    dji = {name: value for name, value in dji.items() if math.isfinite(value)}
    camera = _nominal_camera(details, dji, *photo.size)
    if dji.get("DewarpFlag") == 0 and (dewarp := _DEWARP_DATA.search(xmp)):
        camera = _factory_camera(
            dewarp[1], camera, _shrinkage(details, dji, *photo.size), photo.size
        )
    angles = [dji.get(f"Gimbal{axis}Degree", math.nan) for axis in ("Pitch", "Yaw", "Roll")]
    return PhotoTags(
        _stamp_ns(details),
        _fix(gps, dji),
        dji.get("RelativeAltitude"),
        (-angles[0], angles[1], angles[2]) if all(map(math.isfinite, angles)) else None,
        camera,
        _GEO_KEYS in exif,
    )


def photo_tags(path: Path) -> PhotoTags:
    """A TIFF that is no picture that can be read is taken for a map."""
    try:
        with Image.open(path) as photo:
            return read_tags(photo)
    except (*PHOTO_FAULTS, InputError):
        return replace(NO_TAGS, mapped=path.suffix.lower().startswith(".tif"))


def _stamp_ns(details: dict[int, Any]) -> int | None:
    try:
        taken = datetime.strptime(details[ExifTags.Base.DateTimeOriginal], "%Y:%m:%d %H:%M:%S")
    except (KeyError, ValueError):
        return None
    return int(taken.replace(tzinfo=timezone.utc).timestamp()) * NS


def _fix(gps: dict[int, Any], dji: dict[str, float]) -> Fix | None:
    def degrees(tag: int, negative: str) -> float:
        whole, minutes, seconds = map(float, gps.get(tag, (math.nan,) * 3))
        return (whole + minutes / 60 + seconds / 3600) * (-1 if gps.get(tag - 1) == negative else 1)

    below_sea = gps.get(ExifTags.GPS.GPSAltitudeRef) in (1, b"\x01")
    altitude_m = float(gps.get(ExifTags.GPS.GPSAltitude, math.nan)) * (-1 if below_sea else 1)
    fix = Fix(
        0,
        dji.get("GpsLatitude", degrees(ExifTags.GPS.GPSLatitude, "S")),
        dji.get("GpsLongitude", dji.get("GpsLongtitude", degrees(ExifTags.GPS.GPSLongitude, "W"))),
        dji.get("AbsoluteAltitude", altitude_m),
        DATUM,
    )
    return fix if fix.plausible else None


def _shrinkage(details: dict[int, Any], dji: dict[str, float], width: int, height: int) -> float:
    """DJI's lens is in pixels of the whole sensor, even after a photo has been shrunk. A photo of
    another shape is cut from the sensor's middle, and so spans it in one direction only."""
    full_width = 2 * dji.get("CalibratedOpticalCenterX", 0)
    full_height = 2 * dji.get("CalibratedOpticalCenterY", 0) or math.inf
    if full_width:
        return max(width / full_width, height / full_height)
    return width / (details.get(ExifTags.Base.ExifImageWidth) or width)


def _factory_camera(
    dewarp_data: bytes, nominal: Camera | None, scale: float, size: tuple[int, int]
) -> Camera:
    """For a photo that the aircraft has not corrected. cx and cy count from the image's centre."""
    fx, fy, cx, cy, k1, k2, p1, p2, k3 = map(float, dewarp_data.rpartition(b";")[2].split(b","))
    if nominal and abs(fx * scale - nominal.fx) > _NOMINAL_FOCAL_TOLERANCE * nominal.fx:
        scale = nominal.fx / fx  # an editor has shrunk the photo and left no sign of its size
    camera = Camera.centred(*size, fx * scale)
    return replace(
        camera,
        fy=fy * scale,
        cx=camera.cx + cx * scale,
        cy=camera.cy + cy * scale,
        distortion=(k1, k2, p1, p2, k3),
    )


def _nominal_camera(
    details: dict[int, Any], dji: dict[str, float], width: int, height: int
) -> Camera | None:
    if dji.get("CalibratedFocalLength") and dji.get("CalibratedOpticalCenterX"):
        scale = _shrinkage(details, dji, width, height)
        return Camera.centred(width, height, dji["CalibratedFocalLength"] * scale)
    equivalent_mm = details.get(ExifTags.Base.FocalLengthIn35mmFilm)
    if not equivalent_mm:
        return None
    zoom = float(details.get(ExifTags.Base.DigitalZoomRatio, 1))
    return Camera.equivalent(width, height, equivalent_mm * (zoom if zoom > 1 else 1))
