"""Calibration as ROS writes it: the YAML file of camera_calibration, or camera_info's fields."""

from collections.abc import Iterable
from pathlib import Path

from aerial_track_range.errors import InputError
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.settings import read_yaml

_FISHEYE = {
    "": False,
    "plumb_bob": False,
    "rational_polynomial": False,
    "equidistant": True,
    "fisheye": True,
}


def read_camera(path: Path) -> Camera:
    content = read_yaml(path)
    try:
        return camera_from(
            content["image_width"],
            content["image_height"],
            content["camera_matrix"]["data"],
            content.get("distortion_model", ""),
            content["distortion_coefficients"]["data"],
        )
    except KeyError as error:
        raise InputError(f"{path} is not a ROS camera calibration: it lacks {error}.") from error
    except (InputError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a usable camera calibration. {error}") from error


def camera_from(
    width: int, height: int, matrix: Iterable[float], model: str, distortion: Iterable[float]
) -> Camera:
    if model.lower() not in _FISHEYE:
        raise InputError(
            f"The distortion model '{model}' is not one of {', '.join(list(_FISHEYE)[1:])}."
        )
    fx, _, cx, _, fy, cy, *_ = map(float, matrix)
    return Camera(
        int(width),
        int(height),
        fx,
        fy,
        cx,
        cy,
        tuple(map(float, distortion)),
        _FISHEYE[model.lower()],
    )
