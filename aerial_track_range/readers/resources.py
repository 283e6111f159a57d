"""Opens the files that the settings name, so that no stage has to."""

from pathlib import Path

import numpy as np

from aerial_track_range.geometry.rotations import body_from_camera, world_from_camera
from aerial_track_range.navigation.readings import AttitudePrior, Mount
from aerial_track_range.navigation.rig import Rig
from aerial_track_range.readers.camera_file import read_camera
from aerial_track_range.settings import Settings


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
