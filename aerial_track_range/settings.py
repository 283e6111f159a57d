"""Every setting, typed and described once, for the command line, ROS parameters and the docs."""

import difflib
import math
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

from aerial_track_range.common.classes import Catalogue
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import LONGEST_NAME
from aerial_track_range.navigation.grades import GRADES

PRESETS: dict[str, dict[str, Any]] = {
    "accurate": {"feature_side_px": 960, "features": 700},
    "realtime": {"feature_side_px": 640, "features": 350},
}
_SEARCH_EVERY_S = {"accurate": 0.1, "realtime": 0.2}
_LAYOUTS = ("auto", "yolov5", "yolov8", "end_to_end", "oriented", "oriented_end_to_end", "rtdetr")
_MARKERS = (
    *("", "aruco_4x4", "aruco_5x5", "aruco_6x6", "aruco_7x7", "aruco_original"),
    *("apriltag_16h5", "apriltag_25h9", "apriltag_36h10", "apriltag_36h11"),
)
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Rule:
    """What a setting means and which values it takes. A tuple holds values of `kind`.

    A `live` one can be changed while a node runs.
    """

    text: str
    kind: type
    span: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False


def _setting(default: Any, kind: type, text: str, **limits: Any) -> Any:
    return field(default=default, metadata={"rule": Rule(text, kind, **limits)})


@dataclass(frozen=True)
class Settings:
    """A zero among the preset's settings is replaced by the preset's value."""

    preset: str = _setting("accurate", str, "Trades accuracy for speed.", choices=tuple(PRESETS))
    navigation: str = _setting(
        "typical", str, "How good the odometry and calibration are.", choices=tuple(GRADES)
    )

    model: str = _setting(
        "", str, "A detector's ONNX file or Hugging Face name; empty for the bundled one."
    )
    model_layout: str = _setting(
        "auto", str, "The model's output layout, where its metadata is silent.", choices=_LAYOUTS
    )
    model_classes: tuple[str, ...] = _setting(
        (), str, "The model's classes in order, or just coco or visdrone, where it names none."
    )
    classes: tuple[str, ...] = _setting(
        (), str, "The classes that the detector reports; empty for all."
    )
    detector_side_px: int = _setting(
        0,
        int,
        "The longest side of the detector's input; 0 follows the preset, or a foreign model.",
        span=(0, 8192),
    )
    search_every_s: float | None = _setting(
        None,
        float,
        "About how often a video is searched; objects are carried through the frames between. 0 "
        "is every frame. Unset, it is 0.1 at `accurate` and 0.2 at `realtime`.",
        span=(0, 0.5),
    )
    tile_scale: float | None = _setting(
        None,
        float,
        "A frame that the detector would shrink below this scale is also searched in tiles at "
        "this scale; 0 is never. Unset, it is 0.6 for our own models at `accurate`, else 0.",
        span=(0, 2),
    )
    accelerate: bool = _setting(
        True, bool, "Use TensorRT, CUDA or OpenVINO where the installed ONNX Runtime has them."
    )
    detector_threads: int = _setting(
        0,
        int,
        "Threads that the detector may use; 0 is up to 4, as the other stages leave cores free.",
        span=(0, 64),
    )
    external_detections: bool = _setting(
        False, bool, "The pipeline node subscribes to `detections` and runs no detector."
    )
    min_score: float = _setting(
        0.1, float, "Weaker detections are discarded.", span=(0, 1), live=True
    )

    track_score: float = _setting(
        0.4,
        float,
        "A detection this strong may start a track; weaker ones only continue one.",
        live=True,
        span=(0, 1),
    )
    track_memory_s: float = _setting(
        2.0, float, "How long an unseen object keeps its id.", span=(0, 60), live=True
    )
    auto_lock: bool = _setting(
        False, bool, "Lock the most prominent object whenever none is locked.", live=True
    )
    lock_memory_s: float = _setting(
        3.0,
        float,
        "How long an uncertain lock waits before its object is lost.",
        span=(0, 60),
        live=True,
    )
    lock_model: str = _setting(
        "", str, "An ONNX embedding such as OSNet for the lock; empty for colour histograms."
    )
    trail_s: float = _setting(
        2.0, float, "Length of the trails in the video.", span=(0, 60), live=True
    )

    feature_side_px: int = _setting(
        0,
        int,
        "Images are shrunk to this longest side for feature tracking; 0 follows the preset.",
        span=(0, 4096),
    )
    features: int = _setting(
        0, int, "Ground features to follow; 0 follows the preset.", span=(0, 5000)
    )

    camera: str = _setting(
        "", str, "A ROS, Kalibr or OpenCV calibration, used in place of camera_info or photo tags."
    )
    field_of_view_deg: float | None = _setting(
        None,
        float,
        "Across the image's width, for a camera without a calibration. Its ranges are less sure.",
        span=(1, 150),
    )
    look_deg: tuple[float, ...] = _setting(
        (),
        float,
        "Tilt below the horizon and heading of the camera in a video's first frame. It is needed "
        "only where the telemetry has no angles and the aircraft does not travel.",
        span=(-360, 360),
    )
    mount_down_deg: float | None = _setting(
        None,
        float,
        "Tilt of a fixed camera below the nose; 90 is straight down. Unset, the mount comes from "
        "TF or a gimbal.",
        span=(-90, 180),
    )
    mount_right_deg: float = _setting(
        0.0, float, "Turn of that camera to the right of the nose.", span=(-360, 360)
    )
    mount_roll_deg: float = _setting(
        0.0, float, "Roll of that camera, clockwise seen from behind.", span=(-180, 180)
    )
    mount_stabilised: bool = _setting(
        False, bool, "That camera is held level, so its tilt and roll are against the horizon."
    )
    mount_offset_m: tuple[float, ...] = _setting(
        (0.0, 0.0, 0.0),
        float,
        "Its place forward, left and up of the body's origin.",
        span=(-50, 50),
    )

    dem: str = _setting("", str, "An elevation model, such as a GeoTIFF.")
    dem_offset_m: float | None = _setting(
        None,
        float,
        "Added to the elevation model to give heights in the GNSS datum. Unset, it is learned "
        "from the terrain in view.",
        span=(-1000, 1000),
    )
    ground_up_m: float | None = _setting(
        None,
        float,
        "Height of the ground in the odometry frame, where it is known to be level.",
        span=(-10000, 10000),
    )
    sizes: tuple[str, ...] = _setting(
        (),
        str,
        "Classes to add or resize, each as 'name width' or 'name length width height' in metres, "
        "then 'airborne' if it flies.",
    )
    size_constants: tuple[str, ...] = _setting(
        (),
        str,
        "For a camera without calibration, each as 'name constant': a box's width in pixels "
        "times the measured distance in metres.",
    )
    error_model: str = _setting("", str, "A file made by `calibrate`; empty for the bundled one.")

    landing_zone_px: tuple[float, ...] = _setting(
        (), float, "The landing zone as x1, y1, x2, y2; unset, the middle half.", span=(0, 20000)
    )
    landing_zone_m: float | None = _setting(
        None,
        float,
        "The side of a square landing zone around the pad, or else the image's centre.",
        span=(0.1, 200),
    )
    landing_slope_deg: float = _setting(
        10.0, float, "Steeper ground blocks the zone.", span=(0, 90)
    )
    landing_roughness_m: float = _setting(
        0.3, float, "Ground that scatters more than this about a plane blocks it.", span=(0, 50)
    )
    landing_target: str = _setting(
        "none",
        str,
        "The autopilot for which the landing node publishes the pad, while the zone is clear.",
        choices=("none", "px4", "ardupilot"),
    )
    pad_marker: str = _setting(
        "",
        str,
        "The family of the pad's marker, such as aruco_4x4 or apriltag_36h11.",
        choices=_MARKERS,
    )
    pad_marker_id: int = _setting(-1, int, "That marker's id; -1 for any.", span=(-1, 10000))
    pad_marker_m: float | None = _setting(
        None, float, "The side of its black square, which gives its range.", span=(0.01, 50)
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            # `ros2 param dump` writes an unset value as null, which ROS reads back as text.
            if (
                each.default in (None, ())
                and isinstance(value, str | None)
                and value in (None, "null")
            ):
                value = each.default
            if isinstance(each.default, tuple):
                if not isinstance(value, list | tuple):
                    raise _refusal(each.name, "a list", value)
                if any(isinstance(item, str) and len(item) > LONGEST_NAME for item in value):
                    raise _refusal(each.name, f"names of at most {LONGEST_NAME} characters", value)
                value = tuple(_checked(each.name, item) for item in value)
            elif value is not None or each.default is not None:
                value = _checked(each.name, value)
            object.__setattr__(self, each.name, value)
        for name, value in PRESETS[self.preset].items():
            object.__setattr__(self, name, getattr(self, name) or value)
        for name in ("detector_side_px", *PRESETS[self.preset]):
            if 0 < getattr(self, name) < 64:
                raise InputError(f"The setting {name} must be 0 or at least 64.")
        if len(self.mount_offset_m) != 3:
            raise InputError("The setting mount_offset_m needs three numbers: forward, left, up.")
        if len(self.look_deg) not in (0, 2):
            raise InputError("The setting look_deg needs two numbers: tilt down, and heading.")
        zone = self.landing_zone_px
        if zone and (len(zone) != 4 or zone[0] >= zone[2] or zone[1] >= zone[3]):
            raise InputError(
                "The setting landing_zone_px needs x1, y1, x2, y2, the top left first."
            )
        if zone and self.landing_zone_m:
            raise InputError("Set landing_zone_px or landing_zone_m, not both.")
        if self.mount_stabilised and self.mount_down_deg is None:
            raise InputError("The setting mount_stabilised needs mount_down_deg as well.")
        self.catalogue()

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> "Settings":
        for name in values:
            if name not in RULES:
                alike = difflib.get_close_matches(str(name), RULES, n=1)
                hint = f" Did you mean {alike[0]}?" if alike else ""
                raise InputError(f"There is no setting {name}.{hint}")
        return cls(**values)

    @property
    def search_gap_s(self) -> float:
        return _SEARCH_EVERY_S[self.preset] if self.search_every_s is None else self.search_every_s

    def catalogue(self) -> Catalogue:
        return Catalogue(self.sizes, self.size_constants)


RULES: dict[str, Rule] = {each.name: each.metadata["rule"] for each in fields(Settings)}


def _checked(name: str, value: Any) -> Any:
    rule = RULES[name]
    if rule.kind is float and type(value) in (int, str):  # YAML reads 1e-3 as text
        with suppress(ValueError, OverflowError):
            value = float(value)
    if not isinstance(value, rule.kind) or isinstance(value, bool) != (rule.kind is bool):
        raise _refusal(name, _KINDS[rule.kind], value)
    if rule.choices and value not in rule.choices:
        raise _refusal(name, f"one of {', '.join(filter(None, rule.choices))}", value)
    low, high = rule.span or (-math.inf, math.inf)
    if isinstance(value, int | float) and not low <= value <= high:
        raise _refusal(name, f"from {low:g} to {high:g}", value)
    return value


def _refusal(name: str, wanted: str, value: Any) -> InputError:
    return InputError(f"The setting {name} must be {wanted}, not {reprlib.repr(value)}.")
