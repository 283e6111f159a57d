"""What the bundle adjustment estimates, as named blocks of one vector.

A pose is changed by a twist (v, phi) about a pivot c that all poses share:

    R <- Exp(phi) R,    p - c <- Exp(phi) (p - c) + v.

Moving two poses by one twist then leaves their relative pose as it was.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.terrain.state import Poses

CALIBRATION_BLOCKS = {
    "focal": 1,  # the log of the true focal length over the given one
    "radial": 1,  # distortion beyond the given one
    "clock": 1,  # the seconds by which image stamps are late
    "mount": 3,  # the error of the extrinsic rotation, in camera axes
    "tilt": 2,  # the attitude's bias about east and north
    "yaw": 1,  # and about up
}
CALIBRATION_SIZE = sum(CALIBRATION_BLOCKS.values())
COLUMNS = {
    name: slice(end - size, end)
    for (name, size), end in zip(
        CALIBRATION_BLOCKS.items(), accumulate(CALIBRATION_BLOCKS.values()), strict=True
    )
} | {"poses": slice(CALIBRATION_SIZE, None)}
"""Of each block in a step. The block `inverse_depths` has none, as it is eliminated first."""
FOCAL, RADIAL, CLOCK, YAW = (COLUMNS[name].start for name in ("focal", "radial", "clock", "yaw"))


@dataclass(frozen=True)
class State:
    poses: Poses
    calibration: Floats
    inverse_depths: Floats
    pivot_m: Floats

    @property
    def size(self) -> int:
        return CALIBRATION_SIZE + 6 * len(self.poses)

    @property
    def offsets_m(self) -> Floats:
        return self.poses.position_m - self.pivot_m

    def moved(self, step: Floats, depth_step: Floats) -> "State":
        twists = step[COLUMNS["poses"]].reshape(-1, 6)
        offsets_m, attitudes = twisted(self.offsets_m, self.poses.world_from_camera, twists)
        poses = Poses(self.poses.stamp_ns, self.pivot_m + offsets_m, attitudes)
        calibration = self.calibration + step[:CALIBRATION_SIZE]
        return State(poses, calibration, self.inverse_depths + depth_step, self.pivot_m)


def twisted(offset_m: Floats, world_from_camera: Floats, twist: Floats) -> tuple[Floats, Floats]:
    turn = rotations.exp(twist[..., 3:])
    return rotations.rotate(turn, offset_m) + twist[..., :3], turn @ world_from_camera


def lens_of(calibration: Floats) -> Lens:
    return Lens(float(calibration[FOCAL]), float(calibration[RADIAL]))


def corrected_attitude(world_from_camera: Floats, calibration: Floats) -> Floats:
    """Navigation's attitude without its biases: Exp(tilt) Exp(yaw) R Exp(mount)."""
    tilt, yaw = [*calibration[COLUMNS["tilt"]], 0], calibration[YAW] * rotations.UP
    turns = rotations.exp(np.array([tilt, yaw, calibration[COLUMNS["mount"]]]))
    return turns[0] @ turns[1] @ world_from_camera @ turns[2]
