"""Calibration files of ROS (YAML and ost.txt), Kalibr and OpenCV (YAML, JSON and XML)."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import MOST_DOCUMENT_BYTES
from aerial_track_range.geometry.camera import Camera, camera_from
from aerial_track_range.readers.formats.documents import parse_yaml, read_document

# Names are compared without case, spaces and underscores.
_MATRIX = ("cameramatrix", "k", "mtx")
_DISTORTION = (
    "distortioncoefficients",
    "distortioncoeffs",
    "distcoeffs",
    "distortion",
    "d",
    "dist",
)


@dataclass(frozen=True)
class CameraFile:
    """`imu_from_camera` is Kalibr's 4 by 4 pose of the camera against its IMU."""

    camera: Camera
    format: str
    imu_from_camera: Floats | None = None


def read_camera(path: Path) -> Camera:
    return read_camera_file(path).camera


def read_camera_file(path: Path) -> CameraFile:
    """Of Kalibr's cameras, the first is taken."""
    # OpenCV's sample program also saves every corner that it found.
    document = read_document(path, 5 * MOST_DOCUMENT_BYTES)
    try:
        text = "\n".join(document.decode("utf-8-sig").strip().lower().splitlines())
        content = _named(_parsed(text))
        if "cam0" in content:
            return _kalibr(_named(content["cam0"]))
        model = (
            "fisheye" if content.get("fisheyemodel") == "1" else content.get("distortionmodel", "")
        )
        width, height = (_numbers(content, f"image_{side}", side) for side in ("width", "height"))
        matrix = _numbers(content, "camera_matrix", *_MATRIX)
        distortion = _numbers(content, "distortion_coefficients", *_DISTORTION)
        camera = camera_from(width.item(), height.item(), matrix, model, distortion)
        return CameraFile(camera, "OpenCV" if "opencv" in text else "ROS")
    except (
        InputError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        ElementTree.ParseError,
    ) as error:
        raise InputError(f"{path} is not a usable camera calibration. {error}") from error


def _parsed(text: str) -> Any:
    if text.startswith("<"):
        return {each.tag: each.findtext("data", each.text) for each in ElementTree.fromstring(text)}
    if "[image]" in text:  # ost.txt: a name on a line, then its numbers
        lines = "\n".join(filter(None, map(str.strip, text.splitlines())))
        return dict(
            re.findall(r"^([a-z][a-z ]*)\n([-+.\d][-+.,\de\s]*)$", lines, re.MULTILINE)[::-1]
        )
    # OpenCV's first line is not YAML. The base loader passes over its tags.
    return parse_yaml(re.sub(r"^%yaml.*", "", text, flags=re.MULTILINE), "It", yaml.BaseLoader)


def _named(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise InputError("It should hold lines of the form 'name: value'.")
    return {re.sub(r"[\s_]", "", str(name)): value for name, value in content.items()}


def _numbers(content: dict[str, Any], *names: str) -> Floats:
    found = (content.get(name.replace("_", "")) for name in names)
    if (value := next((each for each in found if each is not None), None)) is None:
        raise InputError(f"It lacks {names[0]}.")
    entries = value if isinstance(value, dict) else {"data": value}
    data = entries.get("data", "")
    numbers = np.array(
        data.replace(",", ".").split() if isinstance(data, str) else data, float
    ).ravel()
    # Numbers without brackets show no end, so a file cut among them would seem whole.
    if names[0].startswith("distortion") and isinstance(data, str) and len(numbers) < 4:
        raise InputError(f"Its {names[0]} has {len(numbers)} numbers, not 4 or more.")
    if "rows" in entries and len(numbers) != (
        count := int(entries["rows"]) * int(entries.get("cols", 1))
    ):
        raise InputError(
            f"Its {names[0]} has {len(numbers)} numbers, not {count}. Decimals need a point."
        )
    return numbers


def _kalibr(entries: dict[str, Any]) -> CameraFile:
    if (model := entries.get("cameramodel", "pinhole")) != "pinhole":
        raise InputError(
            f"Its camera model is {model}. Calibrate as pinhole-radtan or pinhole-equi."
        )
    if len(intrinsics := _numbers(entries, "intrinsics")) != 4:
        raise InputError(
            f"Its intrinsics are {len(intrinsics)} numbers, not 4. Decimals need a point."
        )
    fx, fy, cx, cy = intrinsics
    width, height = _numbers(entries, "resolution")
    matrix, distortion = (fx, 0, cx, 0, fy, cy, 0, 0, 1), _numbers(entries, "distortion_coeffs")
    camera = camera_from(width, height, matrix, entries.get("distortionmodel", ""), distortion)
    pose = None
    if "timucam" in entries:
        pose = _numbers(entries, "t_imu_cam").reshape(4, 4)
    elif "tcamimu" in entries:
        pose = np.linalg.inv(_numbers(entries, "t_cam_imu").reshape(4, 4))
    return CameraFile(camera, "Kalibr", pose)
