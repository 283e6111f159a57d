"""The ranging stage's topics, and the service that ranges a pixel."""

import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.flags import flag_names
from aerial_track_range.msg import TrackedRangeArray
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes import world_messages
from aerial_track_range.nodes.make import make
from aerial_track_range.nodes.stage import QUEUE, Stage, publish_if_read
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.ranging.ranges import RangedTracks
from aerial_track_range.srv import RangePixel
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks
from aerial_track_range.writers.range_messages import range_messages, ranges_message

_FRESH_S = 1.0


class RangeOutputs:
    def __init__(self, node: Stage, ranger: Ranger) -> None:
        self._node, self._ranger, self._catalogue = node, ranger, node.settings.catalogue()
        self._ranges = node.create_publisher(TrackedRangeArray, "tracked_ranges", QUEUE)
        self._boxes = node.create_publisher(Detection3DArray, "tracks_3d", QUEUE)
        self._markers = node.create_publisher(MarkerArray, "markers", QUEUE)
        self._lock_pose = node.create_publisher(PoseWithCovarianceStamped, "lock_pose", QUEUE)
        self._latest: tuple[float, Any, Tracks, TerrainState, tuple[int, int]] | None = None
        node.serve(RangePixel, "range_pixel", self._range_pixel)

    def publish(
        self,
        header: Any,
        ranged: RangedTracks,
        state: TerrainState,
        size: tuple[int, int],
        locked: int,
        detector_ran: bool = True,
    ) -> TrackedRangeArray:
        """`locked` is the id of the locked object, or 0."""
        if detector_ran:  # the pose of any other frame is too rough to range a pixel by
            self._latest = time.monotonic(), header, ranged.tracks, state, size
        message = ranges_message(make, header, ranged, state)
        self._ranges.publish(message)
        self._node.health.processed(stamp_ns(message))
        self._node.health.values.update(
            tracks=len(ranged.tracks), reliable_tracks=int(ranged.ranges.reliable.sum())
        )
        publish_if_read(
            self._boxes, world_messages.boxes_3d_message, header, ranged, self._catalogue
        )
        publish_if_read(self._markers, world_messages.markers_message, header, ranged)
        placed = ranged.ranges.reliable & np.isfinite(ranged.ranges.position_m[:, 0])
        for row in np.flatnonzero((ranged.tracks.ids == locked) & placed):
            publish_if_read(self._lock_pose, world_messages.lock_pose_message, header, ranged, row)
        return message

    def _range_pixel(self, request: Any, response: Any) -> None:
        latest, nothing = self._latest, np.full(1, np.nan)
        response.range.range_m = response.range.range_low_m = response.range.range_high_m = np.nan
        if latest is None or time.monotonic() - latest[0] > _FRESH_S:
            raise InputError(f"No image has been processed in the last {_FRESH_S:g} s.")
        _, response.header, tracks, state, size = latest
        pixel = np.array([[request.u, request.v]])
        ranges = self._ranger.range_points(pixel, tracks, state, size)
        unnamed = np.array([""])
        spot = Tracks(
            np.zeros(1, int), np.tile(pixel, 2), nothing, unnamed, np.zeros(1, bool), nothing
        )
        still = RangedTracks(spot, ranges, np.full((1, 3), np.nan), nothing, unnamed)
        (response.range,) = range_messages(make, still)
        response.message = flag_names(int(ranges.flags[0]))
        if np.isnan(ranges.range_m[0]):
            raise InputError(f"That pixel has no range: {response.message}.")
