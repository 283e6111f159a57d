"""Ranged tracks as the standard 3D messages: detections, poses and RViz markers."""

from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Pose, PoseWithCovariance, PoseWithCovarianceStamped, Quaternion
from std_msgs.msg import ColorRGBA
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.classes import Body, Catalogue
from aerial_track_range.geometry import rotations
from aerial_track_range.nodes.box_messages import hypothesis
from aerial_track_range.nodes.make import make
from aerial_track_range.ranging.ranges import RangedTracks
from aerial_track_range.writers.overlay import range_label
from aerial_track_range.writers.range_messages import triple

_SIGMAS_FOR_90_PERCENT = 2.5  # in three dimensions
_UNKNOWN_BODY = Body(1.0, 1.0, 1.5)
_UNKNOWN_TURN_VARIANCE = 1e3


def pose_message(position_m: Floats, turn: Floats | None = None) -> Pose:
    pose = Pose(position=triple(make, "Point", position_m.tolist()))
    if turn is not None:
        values = rotations.to_quaternion(turn).tolist()
        pose.orientation = Quaternion(**dict(zip("xyzw", values, strict=True)))
    return pose


def _placed(ranged: RangedTracks) -> list[int]:
    return np.flatnonzero(np.isfinite(ranged.ranges.covariance).all(axis=(1, 2))).tolist()


def _uncertain_pose(ranged: RangedTracks, row: int) -> PoseWithCovariance:
    """On the ground under the object, facing the way that it moves if that is known."""
    covariance, heading_deg = np.eye(6) * _UNKNOWN_TURN_VARIANCE, ranged.heading_deg[row]
    covariance[:3, :3] = ranged.ranges.covariance[row]
    turn = (
        None
        if np.isnan(heading_deg)
        else rotations.exp(np.radians(90 - heading_deg) * rotations.UP)
    )
    pose = pose_message(ranged.ranges.position_m[row], turn)
    return PoseWithCovariance(pose=pose, covariance=covariance.ravel())


def lock_pose_message(header: Any, ranged: RangedTracks, row: int) -> PoseWithCovarianceStamped:
    return PoseWithCovarianceStamped(header=header, pose=_uncertain_pose(ranged, row))


def boxes_3d_message(header: Any, ranged: RangedTracks, catalogue: Catalogue) -> Detection3DArray:
    """A box has its class's usual size. An unreliable one has a second hypothesis that says so."""
    message, tracks = Detection3DArray(header=header), ranged.tracks
    for row in _placed(ranged):
        name = str(tracks.classes[row])
        results = [hypothesis(name, float(tracks.scores[row]))]
        results[0].pose = _uncertain_pose(ranged, row)
        if ranged.ranges.flags[row]:
            results.append(hypothesis("unreliable", 0.0))
        kind = catalogue.classes.get(name)
        body = kind.bodies[0] if kind else _UNKNOWN_BODY
        lift_m = 0 if kind and kind.airborne else body.height_m / 2
        centre = pose_message(ranged.ranges.position_m[row] + lift_m * rotations.UP)
        centre.orientation = results[0].pose.pose.orientation
        size = triple(make, "Vector3", [body.length_m, body.width_m, body.height_m])
        box = BoundingBox3D(center=centre, size=size)
        message.detections.append(
            Detection3D(header=header, results=results, bbox=box, id=str(tracks.ids[row]))
        )
    return message


def markers_message(header: Any, ranged: RangedTracks) -> MarkerArray:
    """For each object, its 90% ellipsoid, a label, and an arrow to where it will be in a second."""
    tracks, ranges = ranged.tracks, ranged.ranges
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add(name: str, kind: int, row: int, scale: list[float], alpha: float, **more: Any) -> None:
        red, green = (1.0, 0.72) if ranges.flags[row] else (0.27, 0.86)
        marker = Marker(header=header, ns=name, id=int(tracks.ids[row]), type=kind, **more)
        marker.scale, marker.lifetime = triple(make, "Vector3", scale), Duration(sec=1)
        marker.color = ColorRGBA(r=red, g=green, b=0.2, a=alpha)
        markers.append(marker)

    for row in _placed(ranged):
        position_m, velocity = ranges.position_m[row], ranged.velocity_mps[row]
        variances, axes = np.linalg.eigh(ranges.covariance[row])
        diameters = 2 * _SIGMAS_FOR_90_PERCENT * np.sqrt(variances)
        pose = pose_message(position_m, axes * np.linalg.det(axes))
        add("uncertainty", Marker.SPHERE, row, diameters.tolist(), 0.25, pose=pose)
        distance = range_label(ranges.range_m[row], ranges.low_m[row], ranges.high_m[row])
        text = f"#{tracks.ids[row]} {tracks.classes[row]}\n{distance.replace('±', '+-')}"
        pose = pose_message(position_m + 3 * rotations.UP)
        add("labels", Marker.TEXT_VIEW_FACING, row, [0.0, 0.0, 1.0], 1.0, pose=pose, text=text)
        if np.isfinite(ranged.heading_deg[row]):
            ends = [
                triple(make, "Point", end.tolist()) for end in (position_m, position_m + velocity)
            ]
            add("velocity", Marker.ARROW, row, [0.2, 0.5, 0.0], 1.0, points=ends)
    return MarkerArray(markers=markers)
