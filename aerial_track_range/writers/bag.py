"""results_bag: the topics `tracked_ranges` and `terrain_points`, as a ROS 2 bag in MCAP."""

from array import array
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from aerial_track_range.common.clock import NS
from aerial_track_range.ranging.result import Result
from aerial_track_range.writers.range_messages import cloud_message, ranges_message

# An installed package has no msg/ folder, so scripts/references.py gathers what is needed here.
DEFINITIONS = Path(__file__).with_name("definitions.txt")
BAG_FILES = ("results_bag/metadata.yaml", "results_bag/results_bag.mcap")
_RANGES, _CLOUD = "aerial_track_range/msg/TrackedRangeArray", "sensor_msgs/msg/PointCloud2"


class ResultsBag:
    def __init__(self, folder: Path) -> None:
        self.store = store = get_typestore(Stores.ROS2_HUMBLE)
        store.register(get_types_from_msg(DEFINITIONS.read_text("utf-8"), _RANGES))
        self._writer = Writer(folder / "results_bag", version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._ranges = self._writer.add_connection("/tracked_ranges", _RANGES, typestore=store)
        self._cloud = self._writer.add_connection("/terrain_points", _CLOUD, typestore=store)

    def write(self, result: Result, time_s: float) -> None:
        make, stamp_ns = self._make, max(result.frame.stamp_ns, 0)
        stamp = make("builtin_interfaces/Time", sec=stamp_ns // NS, nanosec=stamp_ns % NS)
        header = make("std_msgs/Header", stamp=stamp, frame_id=result.frame.sensors.world_frame)
        for connection, message in (
            (self._ranges, ranges_message(make, header, result.objects, result.terrain)),
            (self._cloud, cloud_message(make, header, result.terrain)),
        ):
            data = self.store.serialize_cdr(message, connection.msgtype)
            self._writer.write(connection, stamp_ns, data)

    def close(self) -> None:
        self._writer.close()

    def _make(self, kind: str, **fields: Any) -> Any:
        fields = {k: np.asarray(v) if isinstance(v, array) else v for k, v in fields.items()}
        return self.store.types[kind.replace("/", "/msg/")](**fields)
