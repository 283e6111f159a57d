"""tracks, terrain -> tracked_ranges"""

from dataclasses import replace
from functools import partial
from typing import Any

from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from aerial_track_range import msg
from aerial_track_range.flags import Flag
from aerial_track_range.nodes.box_messages import ranges_message, tracks_of
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.stamp_join import StampJoin
from aerial_track_range.nodes.terrain_messages import terrain_of
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.recordings.sensor_feed import stamp_ns
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks

_PATIENCE_S = 0.5


class RangerNode(Stage):
    """Tracks whose terrain is late are passed on without ranges, never with an older terrain's."""

    def __init__(self) -> None:
        super().__init__("ranger")
        self._ranger = Ranger(self.settings)
        self._size, self._world_frame = (1280, 720), ""
        join = StampJoin(self._process, depth=60)
        self.create_subscription(Detection2DArray, "tracks", partial(join.add, 0), QUEUE)
        self.create_subscription(msg.TerrainState, "terrain", partial(join.add, 1), QUEUE)
        self.every(_PATIENCE_S / 5, partial(join.expire, _PATIENCE_S))
        self._ranges = self.create_publisher(msg.TrackedRangeArray, "tracked_ranges", QUEUE)

    def _process(self, tracks: Detection2DArray | None, terrain: msg.TerrainState | None) -> None:
        state = TerrainState(Flag.LATE)
        if terrain is not None:
            self._size, self._world_frame = (
                (terrain.image_width, terrain.image_height),
                terrain.header.frame_id,
            )
            state = terrain_of(terrain)
        if tracks is None:
            state = replace(state, flags=state.flags | Flag.LATE)
        stamped: Any = tracks or terrain
        ranged = self._ranger.range_tracks(
            stamp_ns(stamped), tracks_of(tracks) if tracks else Tracks.none(), state, self._size
        )
        self._ranges.publish(
            ranges_message(
                Header(stamp=stamped.header.stamp, frame_id=self._world_frame), ranged, state
            )
        )
