"""Where the landing node gets its tracks and terrain: from other nodes, or a chain of its own."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from vision_msgs.msg import Detection2DArray

from aerial_track_range import msg
from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import Flag
from aerial_track_range.detection.schedule import Cadence
from aerial_track_range.frame import Frame
from aerial_track_range.landing.zone_watch import OLDEST_SCENE_NS, Scene
from aerial_track_range.landing_watch import SceneMaker
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.navigation.readings import Reading
from aerial_track_range.nodes.box_messages import tracks_of
from aerial_track_range.nodes.detector import LiveDetector
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.stamp_join import StampJoin
from aerial_track_range.nodes.terrain_messages import terrain_of

_LOOK_EVERY_S = 0.25
_TOPICS = {"tracks": Detection2DArray, "terrain": msg.TerrainState}


class SceneSource:
    """Once both topics have a publisher, the node's own chain is dropped for good. If they then
    fall silent the zone is unknown, since a second chain would only starve an overloaded first."""

    def __init__(self, node: Stage) -> None:
        self._node = node
        self._source: _OwnChain | _OtherNodes = _OwnChain(node)
        node.health.values["tracks_from"] = "own chain"
        node.every(_LOOK_EVERY_S, self._look_for_others)

    def latest(self, header: Any, frame: Frame) -> Scene | None:
        """It never waits, so the scene is of an earlier image. Call it for every image."""
        return self._source.latest(header, frame)

    def _look_for_others(self) -> None:
        node = self._node
        if isinstance(self._source, _OwnChain) and all(
            node.count_publishers(node.resolve_topic_name(name)) for name in _TOPICS
        ):
            self._source, node.health.values["tracks_from"] = _OtherNodes(node), "other nodes"
            node.get_logger().info("Using the tracks and terrain of the other nodes.")


class _OwnChain:
    """The detector, the tracker and the terrain, on a thread beside the watch."""

    def __init__(self, node: Stage) -> None:
        self._detector = LiveDetector(node, "landing_detections", skipping=True)
        self._maker, self._cadence = SceneMaker(node.settings), Cadence(node.settings.search_gap_s)
        self._aside, self._readings = ThreadPoolExecutor(1), list[Reading]()
        self._search: Future[None] | None = None

    def latest(self, header: Any, frame: Frame) -> Scene | None:
        self._readings += frame.sensors.readings
        idle = self._search is None or self._search.done()
        if self._cadence.due(frame.stamp_ns, possible=idle):
            if self._search:
                self._search.result()  # raises what the search did
            sensors, self._readings = replace(frame.sensors, readings=tuple(self._readings)), []
            frame = replace(frame, source=frame.image, sensors=sensors)
            self._search = self._aside.submit(
                lambda: self._maker.add(frame, self._detector.of(header, frame))
            )
        return self._maker.latest


class _OtherNodes:
    """The tracker goes on publishing when its detector has died, but the terrain is then `LATE`."""

    def __init__(self, node: Stage) -> None:
        self._pair: tuple[Any, Any] | None = None
        self._scene: Scene | None = None
        self._paired_at = time.monotonic()
        join = StampJoin(self._on_pair, depth=60)
        for side, (name, kind) in enumerate(_TOPICS.items()):
            node.create_subscription(kind, name, partial(join.add, side), QUEUE)
        node.health.faults.append(self._faults)
        self._asked_at = 0.0

    def latest(self, _: Any, __: Frame) -> Scene | None:
        self._asked_at = time.monotonic()
        if self._pair is None or self._silent:
            return None
        tracks, terrain = self._pair
        if self._scene is None or self._scene.stamp_ns != stamp_ns(tracks):
            self._scene = Scene(stamp_ns(tracks), tracks_of(tracks), terrain_of(terrain))
        return self._scene

    @property
    def _silent(self) -> bool:
        """Whether images have gone on without them."""
        return self._asked_at - self._paired_at > OLDEST_SCENE_NS / NS

    def _on_pair(self, tracks: Any, terrain: Any) -> None:
        if tracks is not None and terrain is not None and not terrain.flags & Flag.LATE:
            self._pair, self._paired_at = (tracks, terrain), time.monotonic()

    def _faults(self) -> Iterator[tuple[str, str]]:
        if self._silent:
            yield (
                "no_tracks",
                "The other nodes' detections, tracks or terrain have stopped, so the zone is "
                "unknown. Restart those nodes, or restart this one without them.",
            )
