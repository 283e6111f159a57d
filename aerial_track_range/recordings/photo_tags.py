"""Time, place, gimbal angles and focal length from a photo's EXIF and DJI XMP."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from aerial_track_range.frame import NS, Fix
from aerial_track_range.geometry.camera import Camera

# A tag is an attribute as the aircraft writes it, and an element after some editors.
_DJI_TAG = re.compile(rb"drone-dji:(\w+)(?:=[\"']|>)\s*([-+]?\d+(?:\.\d*)?)\s*[\"'<]")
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


def read_tags(photo: Image.Image) -> PhotoTags:
    exif = photo.getexif()
    details, gps = exif.get_ifd(ExifTags.IFD.Exif), exif.get_ifd(ExifTags.IFD.GPSInfo)
    dji = {
        name.decode(): float(value) for name, value in _DJI_TAG.findall(photo.info.get("xmp", b""))
    }
    angles = [dji.get(f"Gimbal{axis}Degree", math.nan) for axis in ("Pitch", "Yaw", "Roll")]
    return PhotoTags(
        _stamp_ns(details),
        _fix(gps, dji),
        dji.get("RelativeAltitude"),
        (-angles[0], angles[1], angles[2]) if all(map(math.isfinite, angles)) else None,
        _camera(details, dji, *photo.size),
        _GEO_KEYS in exif,
    )


def photo_tags(path: Path) -> PhotoTags:
    """A TIFF that is no picture that can be read is taken for a map."""
    try:
        with Image.open(path) as photo:
            return read_tags(photo)
    except (OSError, Image.DecompressionBombError):
        return PhotoTags(
            None, None, None, None, None, mapped=path.suffix.lower().startswith(".tif")
        )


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


def _camera(
    details: dict[int, Any], dji: dict[str, float], width: int, height: int
) -> Camera | None:
    if dji.get("CalibratedFocalLength") and dji.get("CalibratedOpticalCenterX"):
        # These are in pixels of the full size, even after the photo has been shrunk.
        full_width = 2 * dji["CalibratedOpticalCenterX"]
        return Camera.centred(width, height, dji["CalibratedFocalLength"] * width / full_width)
    equivalent_mm = details.get(ExifTags.Base.FocalLengthIn35mmFilm)
    if not equivalent_mm:
        return None
    zoom = float(details.get(ExifTags.Base.DigitalZoomRatio, 1))
    return Camera.equivalent(width, height, equivalent_mm * (zoom if zoom > 1 else 1))
