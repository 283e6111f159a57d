"""Turns ROS messages into the pipeline's inputs, for bags and for live nodes alike.

Only the messages' field names are used, which rclpy and rosbags share, so ROS is not imported.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from aerial_track_range import mavlink
from aerial_track_range.arrays import Floats
from aerial_track_range.errors import InputError
from aerial_track_range.frame import (
    NS,
    BodyAttitude,
    BodyPose,
    BodyPosition,
    Echo,
    Fix,
    GimbalAttitude,
    Mount,
    Reading,
    Sensors,
)
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import BODY_FROM_OPTICAL, to_quaternion
from aerial_track_range.recordings.camera_file import camera_from
from aerial_track_range.recordings.fields import stamp_ns, xyz, xyzw
from aerial_track_range.recordings.rig import GivenCamera, given_mount
from aerial_track_range.recordings.transforms import Transforms
from aerial_track_range.settings import Settings

_BODY = "base_link"
_MOST_READINGS = 20_000
_SAME_ATTITUDE = np.cos(np.radians(1) / 2)
_IMU_SILENT_NS = NS // 4


class SensorFeed:
    """Collects messages between images. `report` is told of each problem once.

    A calibration that does not fit the images is refused, or if `live` only reported. One thread
    may feed it while another calls `take`.
    """

    def __init__(
        self, settings: Settings, report: Callable[[str], object], live: bool = False
    ) -> None:
        self.world_frame, self.odometry_ns = "map", 0
        self._report, self._live = report, live
        self._reported: set[str] = set()
        self._readings: deque[Reading] = deque(maxlen=_MOST_READINGS)
        self._transforms, self._image_frame = Transforms(), ""
        self._attitudes: deque[Floats] = deque(maxlen=32)
        self._imu_ns, self.imu_in_use = 0, False
        self._body: str | None = None
        self._gimballed = self.unmounted = False
        self._given = GivenCamera(settings)
        self._infos: deque[Any] = deque(maxlen=64)
        self._camera: Camera | None = None
        self._mount = given_mount(settings)

    def on_odometry(self, message: Any) -> None:
        """Odometry or PoseStamped.

        MAVROS gives a position the last attitude that it received, which is older than the stamp.
        So the IMU's own is used instead, as long as the odometry's is seen to be a copy of it.
        """
        self._body = getattr(message, "child_frame_id", "").lstrip("/") or _BODY
        pose, now_ns = getattr(message.pose, "pose", message.pose), stamp_ns(message)
        attitude = xyzw(pose.orientation)
        self.imu_in_use = abs(now_ns - self._imu_ns) < _IMU_SILENT_NS and any(
            abs(each @ attitude) > _SAME_ATTITUDE for each in reversed(self._attitudes)
        )
        place = now_ns, xyz(pose.position)
        self._readings.append(
            BodyPosition(*place) if self.imu_in_use else BodyPose(*place, attitude)
        )
        self.world_frame, self.odometry_ns = message.header.frame_id or "map", now_ns

    def on_imu(self, message: Any) -> None:
        if message.orientation_covariance[0] != -1:
            self._imu_ns = stamp_ns(message)
            self._attitudes.append(xyzw(message.orientation))
            if self.imu_in_use:
                self._readings.append(BodyAttitude(self._imu_ns, self._attitudes[-1]))

    def on_fix(self, message: Any) -> None:
        if message.status.status >= 0:
            self._readings.append(
                Fix(stamp_ns(message), message.latitude, message.longitude, message.altitude)
            )

    def on_range(self, message: Any) -> None:
        """A beam runs along its frame's x axis; one without a transform points straight down."""
        if message.min_range < message.range < message.max_range:
            placed, _ = self._transforms.between(self._body or _BODY, message.header.frame_id)
            beam = (
                np.array([0.0, 0.0, -message.range])
                if placed is None
                else placed[:3] @ (message.range, 0, 0, 1)
            )
            self._readings.append(Echo(stamp_ns(message), beam))

    def on_gimbal(self, message: Any) -> None:
        """MAVROS leaves this one in forward, right, down axes."""
        frame = message.flags & (mavlink.YAW_FROM_VEHICLE | mavlink.YAW_FROM_NORTH)
        from_north = (
            frame == mavlink.YAW_FROM_NORTH if frame else bool(message.flags & mavlink.YAW_LOCK)
        )
        self._gimballed = True
        self._readings.append(
            GimbalAttitude(
                stamp_ns(message),
                xyzw(message.q) * (1, -1, -1, 1),
                "north" if from_north else "heading",
            )
        )

    def on_camera_info(self, message: Any) -> None:
        self._infos.append(message)

    def on_transforms(self, message: Any) -> None:
        for each in message.transforms:
            self._transforms.add(each)

    def on_moving_transforms(self, message: Any) -> None:
        """A joint between the body and the camera is a gimbal that is known against the body."""
        stamps = {self._transforms.add(each): stamp_ns(each) for each in message.transforms}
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
            own = self._camera_of(info) if info and not self._given.file else None
            camera = self._given.of(size, own)
        except InputError as error:
            if not self._live:
                raise
            camera = None
            self._tell(f"{error} Nothing is ranged meanwhile.")
        if camera != self._camera:  # an equal camera keeps its tables
            self._camera = camera
        self._image_frame = image_frame or (info.header.frame_id if info else "")
        mount = self._mount or self._mount_from_tf(self._image_frame)
        readings = tuple(self._readings.popleft() for _ in range(len(self._readings)))
        return Sensors(self._camera, mount, readings, self.world_frame)

    def _camera_of(self, info: Any) -> Camera | None:
        matrix, distortion = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)
        if matrix[0] == 0 and self._given.field_of_view_deg:
            return None
        if matrix[0] == 0:
            self._tell(
                "camera_info has focal length 0, so the camera is not calibrated and nothing is "
                "ranged. Calibrate it, or set camera or field_of_view_deg."
            )
            return None
        roi, matrix = info.roi, np.array(matrix, float)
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
            return None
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
        if problem not in self._reported:
            self._reported.add(problem)
            self._report(problem)
