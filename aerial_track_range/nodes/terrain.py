"""features, camera_info, odom -> terrain"""

from aerial_track_range.msg import FeatureTracks, TerrainState
from aerial_track_range.nodes.inputs import SensorInput
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.terrain_messages import features_of, terrain_message
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.recordings.sensor_feed import stamp_ns
from aerial_track_range.terrain.mapper import TerrainMapper


class TerrainNode(Stage):
    def __init__(self) -> None:
        super().__init__("terrain")
        self._mapper, self._sensors = TerrainMapper(self.settings), SensorInput(self)
        self.create_subscription(FeatureTracks, "features", self.offer, QUEUE)
        self._terrain = self.create_publisher(TerrainState, "terrain", QUEUE)
        self.worker = Worker(self._process, depth=4)

    def _process(self, message: FeatureTracks) -> None:
        size = message.image_width, message.image_height
        sensors = self._sensors.take(message.header, stamp_ns(message), size)
        state = self._mapper.update(stamp_ns(message), features_of(message), sensors)
        self._terrain.publish(
            terrain_message(self._sensors.world_header(message.header), state, size)
        )
