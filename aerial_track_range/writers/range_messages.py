"""Ranged tracks and the terrain as ROS messages, for live nodes and for written bags alike."""

import math
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.ranging.ranges import RangedTracks
from aerial_track_range.terrain.state import TerrainState

Make = Callable[..., Any]
"""Builds a message from a type, such as 'geometry_msgs/Point', and all of its fields by name."""
_FLOAT32 = 7


def triple(make: Make, kind: str, values: list[float]) -> Any:
    return make(f"geometry_msgs/{kind}", x=values[0], y=values[1], z=values[2])


def box_messages(make: Make, boxes: Floats) -> list[Any]:
    return [
        make(
            "vision_msgs/BoundingBox2D",
            center=make(
                "vision_msgs/Pose2D", position=make("vision_msgs/Point2D", x=x, y=y), theta=0.0
            ),
            size_x=width,
            size_y=height,
        )
        for x, y, width, height in np.c_[box_math.centres(boxes), box_math.sizes(boxes)].tolist()
    ]


def range_messages(make: Make, ranged: RangedTracks) -> list[Any]:
    tracks, ranges = ranged.tracks, ranged.ranges
    plain: dict[str, Any] = {
        "id": tracks.ids,
        "class_id": tracks.classes,
        "score": tracks.scores,
        "coasting": tracks.coasting,
        "range_m": ranges.range_m,
        "range_low_m": ranges.low_m,
        "range_high_m": ranges.high_m,
        "source": ranges.source,
        "proximity": ranged.proximity,
        "reliable": ranges.reliable,
        "flags": ranges.flags,
        "speed_mps": ranged.speed_mps,
        "heading_deg": ranged.heading_deg,
        "latitude_deg": ranges.geodetic[:, 0],
        "longitude_deg": ranges.geodetic[:, 1],
        "altitude_m": ranges.geodetic[:, 2],
    }
    columns = {name: values.tolist() for name, values in plain.items()} | {
        "bbox": box_messages(make, tracks.boxes),
        "position": [triple(make, "Point", each) for each in ranges.position_m.tolist()],
        "velocity": [triple(make, "Vector3", each) for each in ranged.velocity_mps.tolist()],
        "position_covariance": ranges.covariance.reshape(-1, 9),
    }
    return [
        make("aerial_track_range/TrackedRange", **dict(zip(columns, row, strict=True)))
        for row in zip(*columns.values(), strict=True)
    ]


def ranges_message(make: Make, header: Any, ranged: RangedTracks, state: TerrainState) -> Any:
    scale = ranged.scale
    return make(
        "aerial_track_range/TrackedRangeArray",
        header=header,
        tracks=range_messages(make, ranged),
        flags=int(state.flags),
        height_datum=state.height_datum,
        clock_offset_s=state.clock_offset_s if state.viewpoint else math.nan,
        metres_per_px=scale.metres_per_px if scale else math.nan,
        metres_per_px_low=scale.low if scale else math.nan,
        metres_per_px_high=scale.high if scale else math.nan,
    )


def cloud_message(make: Make, header: Any, state: TerrainState) -> Any:
    """The landmarks, with `sigma`: the standard deviation of each one's range, in metres."""
    landmarks = state.landmarks
    origin_m = state.viewpoint.position_m if state.viewpoint else 0
    range_m = np.linalg.norm(landmarks.position_m - origin_m, axis=1)
    sigma_m = range_m * np.hypot(landmarks.sigma, state.scale_sigma)
    data = np.c_[landmarks.position_m, sigma_m].astype("<f4").tobytes()
    return make(
        "sensor_msgs/PointCloud2",
        header=header,
        height=1,
        width=len(landmarks),
        fields=[
            make("sensor_msgs/PointField", name=name, offset=4 * index, datatype=_FLOAT32, count=1)
            for index, name in enumerate(("x", "y", "z", "sigma"))
        ],
        is_bigendian=False,
        point_step=16,
        row_step=len(data),
        data=array("B", data),
        is_dense=True,
    )
