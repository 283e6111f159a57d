"""tracks, terrain -> tracked_ranges, tracks_3d, markers, lock_pose"""

from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from aerial_track_range import msg
from aerial_track_range.common.clock import Order, Timeline
from aerial_track_range.common.flags import Flag
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.box_messages import tracks_of
from aerial_track_range.nodes.range_outputs import RangeOutputs
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.stamp_join import StampJoin, Unanswered
from aerial_track_range.nodes.subscription import Input
from aerial_track_range.nodes.terrain_messages import terrain_of
from aerial_track_range.readers.resources import open_ranger
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks

_PATIENCE_S = 0.5


class RangerNode(Stage):
    """Tracks whose terrain is late are passed on without ranges, never with an older terrain's.
    While the tracker is silent, each frame of detections gets an empty, flagged result."""

    def __init__(self) -> None:
        super().__init__("ranger")
        self._ranger, self._unanswered = open_ranger(self.settings), Unanswered()
        self._timeline = Timeline()
        self._size, self._world_frame, self._locked = (1280, 720), "map", 0
        self._outputs, join = RangeOutputs(self, self._ranger), StampJoin(self._process, depth=60)
        kinds = {
            "tracks": "vision_msgs/Detection2DArray",
            "terrain": "aerial_track_range/TerrainState",
        }
        for side, (name, kind) in enumerate(kinds.items()):
            Input(self, name, [kind], partial(join.add, side), QUEUE, reliable=True)
        self.create_subscription(msg.LockState, "lock", self._on_lock, QUEUE)
        self.create_subscription(
            Detection2DArray, "detections", self._on_detections, qos_profile_sensor_data, raw=True
        )
        self.every(_PATIENCE_S / 5, partial(join.expire, _PATIENCE_S))

    def _on_lock(self, lock: msg.LockState) -> None:
        self._locked = lock.id

    def _on_detections(self, data: bytes) -> None:
        if self._unanswered.ask():
            header = deserialize_message(data, Detection2DArray).header
            self._publish(Detection2DArray(header=header), TerrainState(Flag.LATE))

    def _process(self, tracks: Detection2DArray | None, terrain: msg.TerrainState | None) -> None:
        self._unanswered.answer()
        if terrain is None:
            self._publish(tracks, TerrainState(Flag.LATE))
            return
        self._size = terrain.image_width, terrain.image_height
        self._world_frame, state = terrain.header.frame_id, terrain_of(terrain)
        if tracks is None:
            tracks = Detection2DArray(header=terrain.header)
            state = replace(state, flags=state.flags | Flag.LATE)
        self._publish(tracks, state)

    def _publish(self, message: Any, state: TerrainState) -> None:
        if (order := self._timeline.advance(stamp_ns(message))) is Order.STALE:
            return  # it has had a flagged result already
        if order is Order.RESTARTED:
            self._ranger.reset()
        tracks = tracks_of(message) if message.detections else Tracks.none()
        ranged = self._ranger.range_tracks(stamp_ns(message), tracks, state, self._size)
        header = Header(stamp=message.header.stamp, frame_id=self._world_frame)
        self._outputs.publish(header, ranged, state, self._size, self._locked)
