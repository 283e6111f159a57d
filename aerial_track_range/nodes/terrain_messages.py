"""Feature tracks and the terrain's state, as the four nodes exchange them."""

from array import array
from functools import lru_cache
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from numpy.typing import NDArray

from aerial_track_range import msg
from aerial_track_range.common.flags import Flag
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.motion.features import Features
from aerial_track_range.navigation.fields import xyz, xyzw
from aerial_track_range.terrain.state import Landmarks, TerrainState, Viewpoint

# An equal camera keeps its tables.
_camera = lru_cache(maxsize=1)(Camera)


def _packed(code: str, values: NDArray[Any]) -> "array[Any]":
    """rclpy takes this as it is, but checks any other sequence item by item."""
    return array(code, values.astype(code).tobytes())


def features_message(header: Any, features: Features, size: tuple[int, int]) -> msg.FeatureTracks:
    return msg.FeatureTracks(
        header=header,
        image_width=size[0],
        image_height=size[1],
        ids=_packed("q", features.ids),
        pixels=_packed("f", features.pixels),
        pixel_size=features.pixel_size,
    )


def features_of(message: msg.FeatureTracks) -> Features:
    return Features(
        np.array(message.ids, np.int64),
        np.array(message.pixels, float).reshape(-1, 2),
        message.pixel_size,
    )


def terrain_message(header: Any, state: TerrainState, size: tuple[int, int]) -> msg.TerrainState:
    message = msg.TerrainState(
        header=header,
        flags=int(state.flags),
        resets=state.resets,
        image_width=size[0],
        image_height=size[1],
        lens_log_focal=state.lens.log_focal,
        lens_radial=state.lens.radial,
        focal_sigma=state.focal_sigma,
        clock_offset_s=state.clock_offset_s,
        scale_sigma=float(state.scale_sigma),
        world_from_map=state.world_from_map.ravel(),
        ground_up_m=state.ground_up_m,
    )
    if camera := state.camera:
        message.intrinsics = [camera.fx, camera.fy, camera.cx, camera.cy]
        message.distortion, message.fisheye = list(camera.distortion), camera.fisheye
    if view := state.viewpoint:
        place = dict(zip("xyz", view.position_m.tolist(), strict=True))
        turn = dict(
            zip("xyzw", rotations.to_quaternion(view.world_from_camera).tolist(), strict=True)
        )
        message.pose = [Pose(position=Point(**place), orientation=Quaternion(**turn))]
        message.position_sigma_m = view.position_sigma_m
        message.tilt_sigma_rad, message.yaw_sigma_rad = view.tilt_sigma, view.yaw_sigma
        message.landmarks = _packed("f", state.landmarks.position_m - view.position_m)
        message.landmark_sigmas = _packed("f", state.landmarks.sigma)
        message.landmarks_in_sight = _packed("B", state.landmarks.in_sight)
    if state.rangefinder_m is not None:
        message.echo = state.rangefinder_m.tolist()
    if anchor := state.anchor:
        message.anchor = [*anchor.geodetic, *anchor.position_m.tolist()]
        message.height_datum = anchor.datum
    return message


def terrain_of(message: msg.TerrainState) -> TerrainState:
    camera = view = anchor = None
    landmarks = Landmarks.none()
    if message.intrinsics:
        size = message.image_width, message.image_height
        camera = _camera(*size, *message.intrinsics, tuple(message.distortion), message.fisheye)
    for pose in message.pose:
        sigmas = message.position_sigma_m, message.tilt_sigma_rad, message.yaw_sigma_rad
        view = Viewpoint(
            xyz(pose.position), rotations.from_quaternion(xyzw(pose.orientation)), *sigmas
        )
        landmarks = Landmarks(
            np.array(message.landmarks, float).reshape(-1, 3) + view.position_m,
            np.array(message.landmark_sigmas, float),
            np.array(message.landmarks_in_sight, bool),
        )
    if message.anchor:
        anchor = Anchor(
            tuple(message.anchor[:3]), np.array(message.anchor[3:]), message.height_datum
        )
    return TerrainState(
        Flag(message.flags),
        camera,
        view,
        Lens(message.lens_log_focal, message.lens_radial),
        landmarks,
        message.scale_sigma,
        message.focal_sigma,
        message.clock_offset_s,
        np.reshape(message.world_from_map, (4, 4)),
        message.resets,
        anchor,
        message.ground_up_m,
        np.array(message.echo) if message.echo else None,
    )
