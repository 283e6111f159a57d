"""Turns ROS messages into the pipeline's inputs, for bags and for live nodes alike.

Only the messages' field names are used, which rclpy and rosbags share, so ROS is not imported.
"""

from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.camera import Camera, camera_from
from aerial_track_range.geometry.rotations import BODY_FROM_OPTICAL, UP, is_rotation, to_quaternion
from aerial_track_range.navigation.fields import is_place, stamp_ns, xyz, xyzw
from aerial_track_range.navigation.gimbal_feed import GimbalFeed
from aerial_track_range.navigation.readings import (
    BodyAttitude,
    BodyPose,
    BodyPosition,
    Fix,
    GimbalAttitude,
    Mount,
    RangefinderReturn,
    Reading,
    Sensors,
)
from aerial_track_range.navigation.rig import GIMBAL_OVERRIDDEN, Rig
from aerial_track_range.navigation.transforms import Transforms

_BODY = "base_link"
_MOST_READINGS, _MOST_PROBLEMS = 20_000, 50
_SAME_ATTITUDE = np.cos(np.radians(1) / 2)
_IMU_SILENT_NS = NS // 4
# A beam within 3 degrees of level meets a wall or a tree, and not the ground.
_LEVEL_BEAM = -0.05


class SensorFeed:
    """Collects messages between images. `report` is told of each problem once.

    A calibration that does not fit the first images is refused, or if `live` only reported.
    `skipped` counts the messages whose values cannot be true. One thread may feed it while another
    calls `take`.
    """

    def __init__(self, rig: Rig, report: Callable[[str], object], live: bool = False) -> None:
        self.world_frame, self.odometry_ns = "map", 0
        self.skipped: Counter[str] = Counter()
        self._report, self._refuses = report, not live
        self._reported: set[str] = set()
        self._readings: deque[Reading] = deque(maxlen=_MOST_READINGS)
        self._transforms, self._image_frame = Transforms(), ""
        self._attitudes: deque[Floats] = deque(maxlen=32)
        self._imu_ns, self.imu_in_use = 0, False
        self._body: str | None = None
        self._gimballed = self.unmounted = False
        self._infos: deque[Any] = deque(maxlen=64)
        self._camera: Camera | None = None
        self._rig, self._mount = rig, rig.fixed_mount
        self._gimbal = GimbalFeed(self._tell)
        self._moving: set[str] = set()

    def on_odometry(self, message: Any) -> None:
        """Odometry or PoseStamped.

        MAVROS gives a position the last attitude that it received, which is older than the stamp.
        So the IMU's own is used instead, as long as the odometry's is seen to be a copy of it.
        """
        self._body = getattr(message, "child_frame_id", "").lstrip("/") or _BODY
        pose, now_ns = getattr(message.pose, "pose", message.pose), stamp_ns(message)
        attitude = xyzw(pose.orientation)
        if not (is_place(xyz(pose.position)) and is_rotation(attitude)):
            self.skipped["odometry messages"] += 1
            return
        self.imu_in_use = abs(now_ns - self._imu_ns) < _IMU_SILENT_NS and any(
            abs(each @ attitude) > _SAME_ATTITUDE for each in reversed(self._attitudes)
        )
        place = now_ns, xyz(pose.position)
        self._readings.append(
            BodyPosition(*place) if self.imu_in_use else BodyPose(*place, attitude)
        )
        # ArduPilot's DDS interface names the body where the world belongs.
        frame = message.header.frame_id
        self.world_frame = "map" if frame.lstrip("/") in ("", self._body) else frame
        self.odometry_ns = now_ns

    def on_imu(self, message: Any) -> None:
        if message.orientation_covariance[0] != -1 and is_rotation(xyzw(message.orientation)):
            self._imu_ns = stamp_ns(message)
            self._attitudes.append(xyzw(message.orientation))
            if self.imu_in_use:
                self._readings.append(BodyAttitude(self._imu_ns, self._attitudes[-1]))

    def on_fix(self, message: Any) -> None:
        fix = Fix(stamp_ns(message), message.latitude, message.longitude, message.altitude)
        if message.status.status < 0:
            return
        if fix.plausible:
            self._readings.append(fix)
        else:
            self.skipped["fix messages"] += 1

    def on_range(self, message: Any) -> None:
        if not (message.min_range < message.range < message.max_range and is_place(message.range)):
            return
        start_m, direction = self._beam(message.header.frame_id.lstrip("/"))
        if direction[2] < _LEVEL_BEAM:
            self._readings.append(
                RangefinderReturn(stamp_ns(message), start_m + direction * message.range)
            )
        else:
            self._tell("By TF the rangefinder does not point down, so it is not used.")

    def on_gimbal(self, message: Any) -> None:
        if self._mount:
            self._tell(GIMBAL_OVERRIDDEN)
            return
        try:
            attitude = self._gimbal.attitude(message, self.odometry_ns)
        except ValueError:
            self.skipped["gimbal messages"] += 1
            return
        if attitude:
            self._readings.append(attitude)
            self._gimballed = True

    def on_camera_info(self, message: Any) -> None:
        self._infos.append(message)

    def on_transforms(self, message: Any) -> None:
        for each in message.transforms:
            self._transforms.add(each)

    def on_moving_transforms(self, message: Any) -> None:
        """A joint between the body and the camera is a gimbal that is known against the body."""
        stamps = {self._transforms.add(each): stamp_ns(each) for each in message.transforms}
        self._moving.update(stamps)
        if self._mount or self._gimballed:
            return
        placed, links = self._transforms.between(self._body or _BODY, self._image_frame)
        if placed is not None and (moved := links.intersection(stamps)):
            turn = to_quaternion(placed[:3, :3] @ BODY_FROM_OPTICAL.T)
            self._readings.append(GimbalAttitude(max(stamps[f] for f in moved), turn, "body"))

    def take(self, image_ns: int, image_frame: str, size: tuple[int, int]) -> Sensors:
        """All that has arrived, for an image of this stamp, TF frame, width and height."""
        infos = list(self._infos)
        # Zoom makes it matter which one goes with the image; some drivers stamp none of them.
        info = min(reversed(infos), key=lambda each: abs(stamp_ns(each) - image_ns), default=None)
        try:
            own = self._camera_of(info) if info and not self._rig.calibration else None
            camera = self._rig.camera(size, own)
        except InputError as error:
            if self._refuses:
                raise
            camera = None
            self.skipped["camera_info messages"] += 1
            self._tell(f"{error} Nothing is ranged meanwhile.")
        self._refuses &= camera is None  # from here on, a misfit is one bad message
        if camera != self._camera:  # an equal camera keeps its tables
            self._camera = camera
        self._image_frame = image_frame or (info.header.frame_id if info else "")
        mount = self._mount or self._mount_from_tf(self._image_frame)
        readings = tuple(self._readings.popleft() for _ in range(len(self._readings)))
        return Sensors(
            self._camera, mount, readings, self.world_frame, position_only=self._gimbal.mixed
        )

    def _beam(self, frame: str) -> tuple[Floats, Floats]:
        """Its start and direction in body axes: along its frame's x axis, or else straight down.

        MAVROS's distance_sensor plugin sends a transform on /tf with each range. Its rotation is
        in forward, right, down axes although its parent is the body, so down reads as up.
        """
        body = self._body or _BODY
        placed, _ = self._transforms.between(body, frame)
        if placed is None:
            return np.zeros(3), -UP
        direction = placed[:3, 0]
        mavros = frame in self._moving and self._transforms.parent(frame) == body
        return placed[:3, 3], direction * (1, -1, -1) if mavros and direction[2] > 0 else direction

    def _camera_of(self, info: Any) -> Camera | None:
        matrix, distortion = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)
        if matrix[0] == 0 and self._rig.field_of_view_deg:
            return None
        if matrix[0] == 0:
            self._tell(
                "camera_info has focal length 0, so the camera is not calibrated and nothing is "
                "ranged. Calibrate it, or set camera or field_of_view_deg."
            )
            return None
        roi, matrix = info.roi, np.array(matrix, float)
        if not (is_place(matrix) and is_place(np.array(distortion, float))):
            raise InputError("camera_info holds numbers that no calibration has.")
        matrix[[2, 5]] -= roi.x_offset, roi.y_offset
        # Binning only scales the image, which `resized` follows.
        return camera_from(
            roi.width or info.width,
            roi.height or info.height,
            matrix,
            info.distortion_model,
            distortion,
        )

    def _mount_from_tf(self, frame: str) -> Mount | None:
        if self._body is None:
            return None
        placed, _ = self._transforms.between(self._body, frame)
        if placed is not None:
            turn = placed[:3, :3]
            as_if_body = turn[2, 2] > -0.05 and abs(turn[2, 1]) < 0.2
            if not as_if_body or (frame == self._body and "optical" in frame):
                if self.unmounted:
                    self._tell("The camera mount has now arrived.")
                self.unmounted = False
                return Mount(turn, placed[:3, 3])
        self.unmounted = not self._gimballed
        if self._gimballed:
            return self._rig.gimbal_mount
        if placed is None:
            self._tell(
                f"No camera mount, so nothing is ranged: TF does not link '{self._body}' to the "
                f"image's frame '{frame}'. Publish that transform, or set mount_down_deg."
            )
        else:
            self._tell(
                "The camera mount looks as if it is in body axes (x forward), so nothing is "
                f"ranged: '{frame}' must be an optical frame (z forward, x right, y down). Mend "
                "the transform, or set mount_down_deg."
            )
        return None

    def _tell(self, problem: str) -> None:
        if problem not in self._reported and len(self._reported) < _MOST_PROBLEMS:
            self._reported.add(problem)
            self._report(problem)
