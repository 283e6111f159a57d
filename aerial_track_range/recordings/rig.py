"""What the settings say about the camera and how it is carried, for every kind of input."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aerial_track_range.frame import Look, Mount
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import body_from_camera, world_from_camera
from aerial_track_range.recordings.camera_file import read_camera
from aerial_track_range.settings import Settings

GIMBAL_OVERRIDDEN = (
    "The gimbal's attitude is not used, since mount_down_deg says that the camera is fixed. Unset "
    "it if the camera is on that gimbal."
)


class GivenCamera:
    """A calibration file overrides the recording's own camera, and that a field of view."""

    def __init__(self, settings: Settings) -> None:
        self.file = read_camera(Path(settings.camera)) if settings.camera else None
        self.field_of_view_deg = settings.field_of_view_deg

    def of(self, size: tuple[int, int], own: Camera | None = None) -> Camera | None:
        if camera := self.file or own:
            return camera.resized(*size)
        return Camera.spanning(*size, self.field_of_view_deg) if self.field_of_view_deg else None


def zoomed(camera: Camera, factor: float) -> Camera:
    return camera if factor == 1 else replace(camera, fx=camera.fx * factor, fy=camera.fy * factor)


def given_mount(settings: Settings) -> Mount | None:
    """A mount in the settings overrides a gimbal and TF, whatever the input."""
    if settings.mount_down_deg is None:
        return None
    turn = body_from_camera(
        settings.mount_down_deg, settings.mount_right_deg, settings.mount_roll_deg
    )
    return Mount(turn, np.array(settings.mount_offset_m), settings.mount_stabilised)


def gimbal_mount(settings: Settings) -> Mount:
    return Mount(np.eye(3), np.array(settings.mount_offset_m), gimballed=True)


def given_look(settings: Settings) -> Look | None:
    return Look(world_from_camera(*settings.look_deg)) if settings.look_deg else None
