"""What needs the tracker or its images: tracks, the lock and its services, and the overlay."""

from typing import Any

import numpy as np
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.msg import LockState
from aerial_track_range.nodes.box_messages import tracks_message
from aerial_track_range.nodes.image_output import ImageOutput
from aerial_track_range.nodes.make import make
from aerial_track_range.nodes.stage import QUEUE, Stage, publish_if_read
from aerial_track_range.srv import SetLock
from aerial_track_range.tracking.lock.status import Designation, LockStatus
from aerial_track_range.tracking.stage import TrackingStage
from aerial_track_range.tracking.tracks import Tracks
from aerial_track_range.writers.canvas import Canvas
from aerial_track_range.writers.overlay import Annotations, Overlay
from aerial_track_range.writers.range_messages import box_messages


class TrackingOutputs:
    def __init__(self, node: Stage, tracking: TrackingStage) -> None:
        self._tracking = tracking
        self._tracks = node.create_publisher(Detection2DArray, "tracks", QUEUE)
        self._lock = node.create_publisher(LockState, "lock", QUEUE)
        node.serve(SetLock, "set_lock", self._set_lock)
        node.serve(Trigger, "clear_lock", lambda *_: tracking.lock.release())

    def publish(self, header: Any, tracks: Tracks, lock: LockStatus) -> None:
        publish_if_read(self._lock, _lock_message, header, lock)
        publish_if_read(self._tracks, tracks_message, header, tracks)

    def _set_lock(self, request: Any, response: Any) -> None:
        box, pixel = np.array(request.box), np.array(request.pixel)
        if (len(box), len(pixel), bool(request.id)) not in ((4, 0, 0), (0, 2, 0), (0, 0, 1)):
            raise InputError("Give one of: a box of four numbers, a pixel of two, or an id.")
        choice = Designation(box if len(box) else None, pixel if len(pixel) else None, request.id)
        self._tracking.lock.designate(choice)
        response.id = self._tracking.lock.status.track_id


def _lock_message(header: Any, lock: LockStatus) -> LockState:
    box = np.full(4, np.nan) if lock.box is None else lock.box
    return LockState(
        header=header,
        state=lock.state,
        id=lock.track_id,
        bbox=box_messages(make, box[None])[0],
        picked_by=lock.picked_by,
        needs_redesignation=lock.needs_redesignation,
    )


class OverlayOutput:
    """Nothing is drawn while nobody subscribes."""

    def __init__(self, node: Stage) -> None:
        self._node, self._overlay = node, Overlay(node.settings.trail_s)
        self._topic = ImageOutput(node, "overlay")

    @property
    def wanted(self) -> bool:
        return self._topic.wanted

    def publish(
        self,
        header: Any,
        frame: Frame,
        motion: Floats | None,
        tracks: Tracks,
        lock: LockStatus,
        ranged: Any,
    ) -> None:
        """`ranged` is the frame's TrackedRangeArray."""
        if not self.wanted or len(ranged.tracks) != len(tracks):
            return
        ranges_m = np.array([(t.range_m, t.range_low_m, t.range_high_m) for t in ranged.tracks])
        flags = np.array([each.flags for each in ranged.tracks], int)
        notes = Annotations(tracks, ranges_m, flags, ranged.flags, lock, motion)
        self._overlay.trail_s = self._node.settings.trail_s
        self._topic.publish(
            header, self._overlay.draw(Canvas(frame.image), notes, frame.stamp_ns / NS)
        )
