"""Detections and tracks as vision_msgs, and ranged tracks as our own messages."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from vision_msgs.msg import BoundingBox2D, Detection2D, Detection2DArray, ObjectHypothesisWithPose

from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.msg import TrackedRange, TrackedRangeArray
from aerial_track_range.ranging.ranges import RangedTracks
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks

# vision_msgs has no field for a track's state, so a coasting one gets a second hypothesis.
_COASTING = "coasting"
# An edge angle travels as the hypothesis's turn about z, whose variance is 0 where it is unknown.
_ANGLE_VARIANCE = 0.01


def _set_box(box: BoundingBox2D, x1: float, y1: float, x2: float, y2: float) -> None:
    box.center.position.x, box.center.position.y = (x1 + x2) / 2, (y1 + y2) / 2
    box.size_x, box.size_y = x2 - x1, y2 - y1


def _hypothesis(name: str, score: float) -> ObjectHypothesisWithPose:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = name, score
    return result


def detections_message(header: Any, found: Detections | Tracks) -> Detection2DArray:
    message = Detection2DArray(header=header)
    for box, score, name in zip(
        found.boxes.tolist(), found.scores.tolist(), found.classes.tolist(), strict=True
    ):
        detection = Detection2D(header=header, results=[_hypothesis(name, score)])
        _set_box(detection.bbox, *box)
        message.detections.append(detection)
    return message


def detections_of(message: Detection2DArray) -> Detections:
    """A detection without a hypothesis, or without a real box, is left out."""
    usable = [each for each in message.detections if each.results]
    boxes = (each.bbox for each in usable)
    shapes = np.array(
        [(b.center.position.x, b.center.position.y, b.size_x, b.size_y) for b in boxes]
    ).reshape(-1, 4)
    best = [max((r.hypothesis for r in each.results), key=lambda h: h.score) for each in usable]
    found = Detections(
        box_math.from_centres(shapes[:, :2], shapes[:, 2:]),
        np.array([each.score for each in best], float),
        np.array([each.class_id for each in best], str),
    )
    return found[np.isfinite(shapes).all(axis=1) & (shapes[:, 2:] > 0).all(axis=1)]


def tracks_message(header: Any, tracks: Tracks) -> Detection2DArray:
    message = detections_message(header, tracks)
    columns = tracks.ids, tracks.coasting, tracks.edge_angle
    for detection, track_id, coasting, angle in zip(message.detections, *columns, strict=True):
        detection.id = str(track_id)
        if not math.isnan(angle):
            pose = detection.results[0].pose
            pose.pose.orientation.z, pose.pose.orientation.w = (
                math.sin(angle / 2),
                math.cos(angle / 2),
            )
            pose.covariance[-1] = _ANGLE_VARIANCE
        if coasting:
            detection.results.append(_hypothesis(_COASTING, 0.0))
    return message


def tracks_of(message: Detection2DArray) -> Tracks:
    found, results = detections_of(message), [each.results for each in message.detections]
    ids = np.array([int(each.id) for each in message.detections], int)
    coasting = np.array([each[-1].hypothesis.class_id == _COASTING for each in results], bool)
    angles = np.array([_angle_of(each[0].pose) for each in results])
    return Tracks(ids, found.boxes, found.scores, found.classes, coasting, angles)


def _angle_of(pose: Any) -> float:
    turn = pose.pose.orientation
    return 2 * math.atan2(turn.z, turn.w) if pose.covariance[-1] else math.nan


def ranges_message(header: Any, ranged: RangedTracks, state: TerrainState) -> TrackedRangeArray:
    tracks, ranges, scale = ranged.tracks, ranged.ranges, ranged.scale
    message = TrackedRangeArray(
        header=header,
        flags=int(state.flags),
        height_datum=state.height_datum,
        clock_offset_s=state.clock_offset_s if state.viewpoint else math.nan,
        metres_per_px=scale.metres_per_px if scale else math.nan,
        metres_per_px_low=scale.low if scale else math.nan,
        metres_per_px_high=scale.high if scale else math.nan,
    )
    columns = {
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
        "position_covariance": ranges.covariance.reshape(-1, 9),
        "speed_mps": ranged.speed_mps,
        "heading_deg": ranged.heading_deg,
        **dict(
            zip(("latitude_deg", "longitude_deg", "altitude_m"), ranges.geodetic.T, strict=True)
        ),
    }
    arrays: list[Any] = [tracks.boxes, ranges.position_m, ranged.velocity_mps, *columns.values()]
    for box, (x, y, z), (east, north, up), *values in zip(
        *(each.tolist() for each in arrays), strict=True
    ):
        track = TrackedRange(
            position=Point(x=x, y=y, z=z),
            velocity=Vector3(x=east, y=north, z=up),
            **dict(zip(columns, values, strict=True)),
        )
        _set_box(track.bbox, *box)
        message.tracks.append(track)
    return message
