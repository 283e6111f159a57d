"""Opens the files that the settings name, so that no stage has to."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.detection.background import Detect
from aerial_track_range.detection.model_files import model_file
from aerial_track_range.detection.onnx_model import OnnxModel
from aerial_track_range.geometry.rotations import body_from_camera, world_from_camera
from aerial_track_range.navigation.readings import AttitudePrior, Mount
from aerial_track_range.navigation.rig import Rig
from aerial_track_range.pipeline import Pipeline
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.readers.camera_file import read_camera
from aerial_track_range.readers.elevation import ElevationModel
from aerial_track_range.readers.error_model_file import BUNDLED_ERROR_MODEL, read_error_models
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.lock.appearance import Appearance, Embedding, Histograms
from aerial_track_range.tracking.lock.status import Designation


def read_rig(settings: Settings) -> Rig:
    offset_m, fixed = np.array(settings.mount_offset_m), None
    if (down_deg := settings.mount_down_deg) is not None:
        extrinsics = body_from_camera(down_deg, settings.mount_right_deg, settings.mount_roll_deg)
        fixed = Mount(extrinsics, offset_m, settings.mount_stabilised)
    return Rig(
        read_camera(Path(settings.camera)) if settings.camera else None,
        settings.field_of_view_deg,
        fixed,
        Mount(np.eye(3), offset_m, gimballed=True),
        AttitudePrior(world_from_camera(*settings.look_deg)) if settings.look_deg else None,
    )


def open_ranger(settings: Settings, photos: bool = False) -> Ranger:
    error_models = read_error_models(Path(settings.error_model or BUNDLED_ERROR_MODEL))
    elevation = ElevationModel(Path(settings.dem)) if settings.dem else None
    return Ranger(settings, error_models, elevation, photos)


def open_appearance(settings: Settings) -> Appearance:
    if not settings.lock_model:
        return Histograms()
    return Embedding(OnnxModel(model_file(settings.lock_model), 1, settings.accelerate))


def open_pipeline(
    settings: Settings,
    detect: Detect,
    photos: bool = False,
    points: Mapping[int, Floats] | None = None,
    locks: Mapping[int, Designation] | None = None,
) -> Pipeline:
    ranger, appearance = open_ranger(settings, photos), open_appearance(settings)
    return Pipeline(settings, detect, ranger, appearance, points, locks)
