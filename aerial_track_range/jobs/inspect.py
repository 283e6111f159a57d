"""Says what is understood of a file, and what is missing for ranges."""

import math
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import BODY_FROM_OPTICAL
from aerial_track_range.navigation.readings import BodyPose, BodyPosition, Fix
from aerial_track_range.readers.bag import Bag
from aerial_track_range.readers.bags.files import BagFile, is_bag
from aerial_track_range.readers.bags.topics import ROLES
from aerial_track_range.readers.camera_file import read_camera_file
from aerial_track_range.readers.elevation import ElevationModel
from aerial_track_range.readers.photo_tags import photo_tags
from aerial_track_range.readers.photos import PhotoFolder, is_photo
from aerial_track_range.readers.telemetry.formats import READERS, read_log
from aerial_track_range.readers.telemetry.grading import SLOW_S, grade_name
from aerial_track_range.readers.telemetry.log import Log
from aerial_track_range.readers.telemetry.playback import attitude_source
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings

Facts = dict[str, Any]
_CALIBRATIONS = (".yaml", ".yml", ".json", ".xml", ".txt", ".ini")
_NO_FOCAL = "focal length: estimated from turns and rocking; else give --fov DEGREES"
_BAG_FRAMES_SEEN = 30


def inspect(path: Path) -> Facts:
    """One flat mapping. `kind` is telemetry, camera, dem, video, bag or photos, and `missing`
    lists what ranging lacks, each with what is done about it."""
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if is_bag(path):
        return _bag(path)
    if suffix in (".tif", ".tiff", ".vrt", ".asc", ".hgt", ".img") and not _is_picture(path):
        return {"kind": "dem", **ElevationModel(path).facts(), "missing": []}
    if path.is_dir() or is_photo(path):
        return _photos(path)
    if suffix in READERS:
        return {"kind": "telemetry", **_log(read_log(path))}
    return _calibration(path) if suffix in _CALIBRATIONS else _video(path)


def _is_picture(path: Path) -> bool:
    return is_photo(path) and not photo_tags(path).mapped


def _log(log: Log) -> Facts:
    local, origin = log.places.local, log.places.origin
    travel_m = np.linalg.norm(local.values[:, :2] - local.values[0, :2], axis=1).max()
    facts: Facts = {
        "format": log.format,
        "samples": len(local),
        "seconds": round(log.span_s[1] - log.span_s[0], 3),
        "rate_hz": round(1 / local.period_s, 2),
        **dict(
            zip(
                ("latitude_deg", "longitude_deg"),
                origin.geodetic if origin else (None, None),
                strict=False,
            )
        ),
        "farthest_m": round(float(travel_m), 1),
        "navigation": grade_name(log),
        "satellites": log.satellites,
    }
    if log.places.has_height:
        facts |= {
            "height_m": round(float(local.values[0, 2]), 2),
            "highest_m": round(float(local.values[:, 2].max()), 2),
        }
        facts |= (
            {"altitude_m": round(origin.geodetic[2], 2), "height_datum": origin.datum}
            if origin
            else {}
        )
    if log.utc_s and 0 < log.utc_s < 4e9:
        start = datetime.fromtimestamp(log.utc_s + log.span_s[0], timezone.utc)
        facts["start_utc"] = start.isoformat(timespec="seconds")
    for prefix, angles in (("", log.body), ("gimbal_", log.gimbal)):
        if len(angles):
            names = (f"{prefix}{axis}_deg" for axis in ("heading", "pitch", "roll"))
            facts |= zip(names, angles.values[0].round(2).tolist(), strict=True)
    if len(log.focal_mm):
        facts["focal_35mm"] = float(log.focal_mm.values[0, 0])
    pointed, steady = attitude_source(log, Settings()) != "images", log.body.period_s < SLOW_S
    coarse, separate = log.places.rounding_m > 2, not log.video_time
    lacks = {
        "height: without it nothing is ranged from the terrain": not log.places.has_height,
        "latitude and longitude: places stay in the odometry's frame": origin is None,
        "gimbal angles at 3 Hz or more: estimated once the aircraft travels; for a "
        + (
            "fixed camera give --set mount_down_deg=DEGREES"
            if steady
            else "hover give --look DOWN,HEADING"
        ): not pointed,
        _NO_FOCAL: not len(log.focal_mm),
        "fine coordinates: these step by 10 m or more, so intervals are wide": coarse,
        "the video's start: found from the motion; else give --time-offset SECONDS": separate,
    }
    return facts | {"missing": _true(lacks)}


def _camera(camera: Camera) -> Facts:
    edges = np.array([[0.0, camera.cy + 0.5], [camera.width, camera.cy + 0.5]])
    across = float(np.degrees(np.ptp(np.arctan(camera.rays(edges)[:, 0]))))
    return {
        **{name: getattr(camera, name) for name in ("width", "height", "fx", "fy", "cx", "cy")},
        "field_of_view_deg": round(across, 1) if math.isfinite(across) else None,
    }


def _calibration(path: Path) -> Facts:
    file = read_camera_file(path)
    lens = {
        "fisheye": file.camera.fisheye,
        "distortion": " ".join(map(repr, file.camera.distortion)),
    }
    facts = {"kind": "camera", "format": file.format, **_camera(file.camera), **lens}
    if (pose := file.imu_from_camera) is not None:
        turn = Rotation.from_matrix(pose[:3, :3] @ BODY_FROM_OPTICAL.T).as_euler(
            "ZYX", degrees=True
        )
        names = "right_deg", "down_deg", "roll_deg", "forward_m", "left_m", "up_m"
        values = np.r_[turn * (-1, 1, 1), pose[:3, 3]].round(3).tolist()
        facts |= zip((f"imu_mount_{name}" for name in names), values, strict=True)
    return facts | {"missing": []}


def _video(path: Path) -> Facts:
    video = Video(path, Settings())
    file, (width, height) = video.file, video.file.size
    facts: Facts = {"kind": "video", "width": width, "height": height, "fps": round(file.fps, 3)}
    facts |= {"frames": file.count or None, "pixel_format": file.encoding}
    if video.log is None:
        return facts | {
            "missing": ["telemetry: put the .SRT file beside it, or give --telemetry FILE"]
        }
    return facts | {"telemetry": str(video.log.path), **_log(video.log)}


def _photos(path: Path) -> Facts:
    tags = [photo_tags(each) for each in PhotoFolder(path, Settings()).paths]
    fixes = [each.fix for each in tags if each.fix]
    camera = next((each.camera for each in tags if each.camera), None)
    facts: Facts = {"kind": "photos", "frames": len(tags), **_fixes(fixes, len(fixes))}
    counts = {
        "position": len(fixes),
        "gimbal angles": sum(each.gimbal_deg is not None for each in tags),
        "focal length (give --fov DEGREES)": sum(each.camera is not None for each in tags),
    }
    missing = [f"{name} in {len(tags) - n} of them" for name, n in counts.items() if n < len(tags)]
    return facts | (_camera(camera) if camera else {}) | {"missing": missing}


def _bag(path: Path) -> Facts:
    if not set(BagFile(path).types.values()).intersection(ROLES["image"]):
        facts = _log(read_log(path))
        lacking = "images: it can only be the --telemetry of a video"
        return {"kind": "bag", **facts, "missing": [lacking, *facts["missing"]]}
    bag = Bag(path, Settings(), {})
    frames = [(frame.size, frame.sensors) for frame in islice(bag.frames(), _BAG_FRAMES_SEEN)]
    if not frames:
        raise InputError(f"{path} holds no frame that can be read.")
    (width, height), sensors = frames[-1]
    readings = [reading for _, each in frames for reading in each.readings]
    fixes = [each for each in readings if isinstance(each, Fix) and each.plausible]
    lacks = {
        "calibration: give --camera FILE or --fov DEGREES": sensors.camera is None,
        "odometry: without it there are only rough ranges from size": not any(
            isinstance(each, BodyPose | BodyPosition) for each in readings
        ),
        "camera mount: give --set mount_down_deg=DEGREES": sensors.mount is None
        and "gimbal" not in bag.topics,
        "latitude and longitude: places stay in the odometry's frame": "fix" not in bag.topics,
    }
    return {
        **{"kind": "bag", "frames": bag.count, "fps": bag.fps, "width": width, "height": height},
        **(_camera(sensors.camera) if sensors.camera else {}),
        **_fixes(fixes, bag.file.counts[bag.topics.get("odometry", "")]),
        **{f"{role}_topic": topic for role, topic in bag.topics.items()},
        "missing": _true(lacks),
    }


def _fixes(fixes: list[Fix], samples: int) -> Facts:
    names = "latitude_deg", "longitude_deg", "altitude_m", "height_datum"
    first = zip(names, (*fixes[0].geodetic, fixes[0].datum), strict=True) if fixes else ()
    return {"samples": samples, **dict(first)}


def _true(claims: dict[str, bool]) -> list[str]:
    return [text for text, holds in claims.items() if holds]
