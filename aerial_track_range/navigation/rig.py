"""What the user says about the camera and how it is carried, for every kind of input."""

from dataclasses import dataclass

from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.readings import AttitudePrior, Mount

GIMBAL_OVERRIDDEN = (
    "The gimbal's attitude is not used, since mount_down_deg says that the camera is fixed. Unset "
    "it if the camera is on that gimbal."
)


@dataclass(frozen=True)
class Rig:
    """A `fixed_mount` overrides a gimbal and TF, whatever the input."""

    calibration: Camera | None
    field_of_view_deg: float | None
    fixed_mount: Mount | None
    gimbal_mount: Mount
    attitude_prior: AttitudePrior | None

    def camera(self, size: tuple[int, int], own: Camera | None = None) -> Camera | None:
        """A calibration file overrides the recording's `own` camera, and that a field of view."""
        if camera := self.calibration or own:
            return camera.resized(*size)
        return Camera.spanning(*size, self.field_of_view_deg) if self.field_of_view_deg else None
