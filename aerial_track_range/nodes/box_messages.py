"""Detections and tracks as vision_msgs."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from aerial_track_range.common.classes import IGNORED, our_name
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.identify import listed_classes
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.nodes.make import make
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.tracks import Tracks
from aerial_track_range.writers.range_messages import box_messages

# vision_msgs has no field for a track's state, so a coasting one gets a second hypothesis.
_COASTING = "coasting"
# An angle travels as the hypothesis's turn about z, whose variance is 0 where it is unknown.
_ANGLE_VARIANCE = 0.01


def hypothesis(name: str, score: float) -> ObjectHypothesisWithPose:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = name, score
    return result


def detections_message(header: Any, found: Detections) -> Detection2DArray:
    message = Detection2DArray(header=header)
    columns = found.scores.tolist(), found.classes.tolist(), found.angles.tolist()
    for box, score, name, angle in zip(box_messages(make, found.boxes), *columns, strict=True):
        result = hypothesis(name, score)
        if not math.isnan(angle):
            turn = result.pose.pose.orientation
            turn.z, turn.w = math.sin(angle / 2), math.cos(angle / 2)
            result.pose.covariance[-1] = _ANGLE_VARIANCE
        message.detections.append(Detection2D(header=header, results=[result], bbox=box))
    return message


def detections_of(message: Detection2DArray) -> Detections:
    """A detection without a hypothesis, or without a real box, is left out."""
    usable = [each for each in message.detections if each.results]
    boxes = (each.bbox for each in usable)
    shapes = np.array(
        [
            (b.center.position.x, b.center.position.y, b.size_x, b.size_y, b.center.theta)
            for b in boxes
        ]
    ).reshape(-1, 5)
    best = [max(each.results, key=lambda result: result.hypothesis.score) for each in usable]
    scores = np.array([each.hypothesis.score for each in best], float)
    boxes_px, long_sides = box_math.around_turned(shapes[:, :4], shapes[:, 4])
    found = Detections(
        boxes_px,
        scores,
        np.array([each.hypothesis.class_id for each in best], str),
        np.where(shapes[:, 4] != 0, long_sides, [_angle_of(each.pose) for each in best]),
    )
    real = np.isfinite(shapes).all(axis=1) & (shapes[:, 2:4] > 0).all(axis=1)
    return found[real & np.isfinite(scores)]


def foreign_detections(message: Detection2DArray | None, settings: Settings) -> Detections:
    """From any node: its classes get our names, and numbers are looked up in `model_classes`."""
    if message is None:
        return Detections.none()
    found = detections_of(message)
    numbered = {str(n): name for n, name in enumerate(listed_classes(settings.model_classes))}
    names = np.array([our_name(numbered.get(each, each)) for each in found.classes.tolist()], str)
    wanted = (found.scores >= settings.min_score) & ~np.isin(names, IGNORED)
    if settings.classes:
        wanted &= np.isin(names, [our_name(name) for name in settings.classes])
    return replace(found, classes=names, scores=found.scores.clip(0, 1))[wanted]


def tracks_message(header: Any, tracks: Tracks) -> Detection2DArray:
    boxes = Detections(tracks.boxes, tracks.scores, tracks.classes, tracks.edge_angle)
    message = detections_message(header, boxes)
    for detection, track_id, coasting in zip(
        message.detections, tracks.ids, tracks.coasting, strict=True
    ):
        detection.id = str(track_id)
        if coasting:
            detection.results.append(hypothesis(_COASTING, 0.0))
    return message


def tracks_of(message: Detection2DArray) -> Tracks:
    found, listed = detections_of(message), message.detections
    ids = np.array([int(each.id) for each in listed], int)
    coasting = np.array(
        [each.results[-1].hypothesis.class_id == _COASTING for each in listed], bool
    )
    return Tracks(ids, found.boxes, found.scores, found.classes, coasting, found.angles)


def _angle_of(pose: Any) -> float:
    turn = pose.pose.orientation
    return 2 * math.atan2(turn.z, turn.w) if pose.covariance[-1] else math.nan
