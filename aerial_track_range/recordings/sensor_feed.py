"""Turns ROS messages into the pipeline's inputs, for bags and for live nodes alike.

Only the messages' field names are used, which rclpy and rosbags share, so ROS is not imported.
"""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.arrays import Floats
from aerial_track_range.errors import InputError
from aerial_track_range.frame import (
    NS,
    BodyPose,
    Echo,
    Fix,
    GimbalAttitude,
    Mount,
    Reading,
    Sensors,
)
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import body_from_camera
from aerial_track_range.recordings.camera_file import camera_from, read_camera
from aerial_track_range.settings import Settings

_MOST_READINGS = 20_000
_YAW_LOCK, _YAW_FROM_VEHICLE, _YAW_FROM_NORTH = 16, 32, 64


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * NS + int(message.header.stamp.nanosec)


def xyz(vector: Any) -> Floats:
    return np.array([vector.x, vector.y, vector.z])


def xyzw(quaternion: Any) -> Floats:
    return np.array([quaternion.x, quaternion.y, quaternion.z, quaternion.w])


class SensorFeed:
    """Collects messages between images. `report` is told of each problem once.

    A calibration that does not fit the images is refused, or if `live` only reported. One thread
    may feed it while another calls `take`.
    """

    def __init__(
        self, settings: Settings, report: Callable[[str], object], live: bool = False
    ) -> None:
        self.world_frame, self.odometry_ns = "", 0
        self._report, self._live = report, live
        self._reported: set[str] = set()
        self._readings: deque[Reading] = deque(maxlen=_MOST_READINGS)
        self._parents: dict[str, tuple[str, Floats]] = {}
        self._body: str | None = None
        self._gimballed = self._unmounted = False
        self._camera_file = read_camera(Path(settings.camera)) if settings.camera else None
        self._infos: deque[Any] = deque(maxlen=64)
        self._camera: Camera | None = None
        self._mount: Mount | None = None
        if settings.mount_down_deg is not None:
            turn = body_from_camera(
                settings.mount_down_deg, settings.mount_right_deg, settings.mount_roll_deg
            )
            self._mount = Mount(turn, np.array(settings.mount_offset_m))

    def on_odometry(self, message: Any) -> None:
        self._body = message.child_frame_id.lstrip("/") or "base_link"
        pose = message.pose.pose
        self._readings.append(
            BodyPose(stamp_ns(message), xyz(pose.position), xyzw(pose.orientation))
        )
        self.world_frame, self.odometry_ns = message.header.frame_id, stamp_ns(message)

    def on_fix(self, message: Any) -> None:
        if message.status.status >= 0:
            self._readings.append(
                Fix(stamp_ns(message), message.latitude, message.longitude, message.altitude)
            )

    def on_range(self, message: Any) -> None:
        """A beam runs along its frame's x axis; one without a transform points straight down."""
        if message.min_range < message.range < message.max_range:
            placed = self._body_from(message.header.frame_id)
            beam = (
                np.array([0.0, 0.0, -message.range])
                if placed is None
                else placed[:3] @ (message.range, 0, 0, 1)
            )
            self._readings.append(Echo(stamp_ns(message), beam))

    def on_gimbal(self, message: Any) -> None:
        """MAVROS leaves this one in forward, right, down axes."""
        frame = message.flags & (_YAW_FROM_VEHICLE | _YAW_FROM_NORTH)
        from_north = frame == _YAW_FROM_NORTH if frame else bool(message.flags & _YAW_LOCK)
        self._gimballed = True
        self._readings.append(
            GimbalAttitude(stamp_ns(message), xyzw(message.q) * (1, -1, -1, 1), from_north)
        )

    def on_camera_info(self, message: Any) -> None:
        self._infos.append(message)

    def on_transforms(self, message: Any) -> None:
        for each in message.transforms:
            quaternion, matrix = xyzw(each.transform.rotation), np.eye(4)
            if np.linalg.norm(quaternion) > 0.5:
                matrix[:3] = np.column_stack(
                    [Rotation.from_quat(quaternion).as_matrix(), xyz(each.transform.translation)]
                )
                self._parents[each.child_frame_id.lstrip("/")] = (
                    each.header.frame_id.lstrip("/"),
                    matrix,
                )

    def take(self, image_ns: int, image_frame: str, size: tuple[int, int]) -> Sensors:
        """All that has arrived, for an image of this stamp, TF frame, width and height."""
        infos = list(self._infos)
        # Zoom makes it matter which one goes with the image; some drivers stamp none of them.
        info = min(reversed(infos), key=lambda each: abs(stamp_ns(each) - image_ns), default=None)
        try:
            camera = self._camera_file or (info and self._camera_of(info))
            camera = camera.resized(*size) if camera else None
        except InputError as error:
            if not self._live:
                raise
            camera = None
            self._tell(f"{error} Nothing is ranged meanwhile.")
        if camera != self._camera:  # an equal camera keeps its tables
            self._camera = camera
        mount = self._mount or self._mount_from_tf(
            image_frame or (info.header.frame_id if info else "")
        )
        readings = tuple(self._readings.popleft() for _ in range(len(self._readings)))
        return Sensors(self._camera, mount, readings)

    def _camera_of(self, info: Any) -> Camera | None:
        matrix, distortion = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)
        if matrix[0] == 0:
            self._tell(
                "camera_info has focal length 0, so the camera is not calibrated and nothing is "
                "ranged. Calibrate it, or give a calibration file."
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
        placed = self._body_from(frame)
        if placed is not None:
            turn = placed[:3, :3]
            as_if_body = turn[2, 2] > -0.05 and abs(turn[2, 1]) < 0.2
            if not as_if_body or (frame == self._body and "optical" in frame):
                if self._unmounted:
                    self._tell("The camera mount has now arrived.")
                return Mount(turn, placed[:3, 3])
        if self._gimballed:
            return None
        self._unmounted = True
        if placed is None:
            self._tell(
                f"No camera mount, so nothing is ranged: /tf_static does not link '{self._body}' "
                "to the "
                f"image's frame '{frame}'. Publish that transform, or set mount_down_deg."
            )
        else:
            self._tell(
                "The camera mount looks as if it is in body axes (x forward), so nothing is "
                "ranged: "
                f"'{frame}' must be an optical frame (z forward, x right, y down). Mend the "
                "transform, or set mount_down_deg."
            )
        return None

    def _body_from(self, frame: str) -> Floats | None:
        (root, root_from_frame), (body_root, root_from_body) = map(
            self._to_root, (frame.lstrip("/"), self._body or "base_link")
        )
        return np.linalg.inv(root_from_body) @ root_from_frame if root == body_root else None

    def _to_root(self, frame: str) -> tuple[str, Floats]:
        matrix: Floats = np.eye(4)
        for _ in range(len(self._parents)):  # bounded, since a wrong tree can loop
            if frame in self._parents:
                frame, step = self._parents[frame]
                matrix = step @ matrix
        return frame, matrix

    def _tell(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self._report(problem)
