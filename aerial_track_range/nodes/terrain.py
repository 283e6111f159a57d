"""features, camera_info, odom -> terrain, terrain_points"""

import secrets
from dataclasses import replace
from typing import Any

from sensor_msgs.msg import PointCloud2

from aerial_track_range import msg
from aerial_track_range.common.flags import Flag
from aerial_track_range.estimation.video_mapper import VideoMapper
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.make import make
from aerial_track_range.nodes.sensor_input import SensorInput
from aerial_track_range.nodes.stage import QUEUE, Stage, publish_if_read
from aerial_track_range.nodes.subscription import Input
from aerial_track_range.nodes.terrain_messages import features_of, terrain_message
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.writers.range_messages import cloud_message


class TerrainOutputs:
    def __init__(self, node: Stage) -> None:
        self._state = node.create_publisher(msg.TerrainState, "terrain", QUEUE)
        self._points = node.create_publisher(PointCloud2, "terrain_points", QUEUE)
        # A restarted node must not seem to go on with the map of the one before.
        self._first_reset = secrets.randbits(31)

    def publish(self, header: Any, state: TerrainState, size: tuple[int, int]) -> None:
        counted = replace(state, resets=self._first_reset + state.resets)
        publish_if_read(self._state, terrain_message, header, counted, size)
        publish_if_read(self._points, cloud_message, make, header, state)


class TerrainNode(Stage):
    def __init__(self) -> None:
        super().__init__("terrain")
        self._mapper, self._sensors = VideoMapper(self.settings), SensorInput(self)
        Input(
            self, "features", ["aerial_track_range/FeatureTracks"], self.offer, QUEUE, reliable=True
        )
        self._outputs = TerrainOutputs(self)
        self._epoch: int | None = None
        self.worker = Worker(self._process, depth=4)

    def _process(self, message: msg.FeatureTracks) -> None:
        if self._epoch not in (None, message.epoch):
            self._mapper.reset()
        self._epoch, size = message.epoch, (message.image_width, message.image_height)
        sensors = self._sensors.take(message.header, stamp_ns(message), size)
        state = self._mapper.update(stamp_ns(message), features_of(message), sensors)
        if message.late:
            state = replace(state, flags=state.flags | Flag.LATE)
        self._outputs.publish(self._sensors.world_header(message.header), state, size)
        self._sensors.report(state)
        self.health.processed(stamp_ns(message))
