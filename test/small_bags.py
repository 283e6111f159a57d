"""A bag of 20 tiny frames in each kind of storage, whose messages can be spoiled one by one."""

import sqlite3
import zlib
from contextlib import closing

import numpy as np
from aircraft_records import quaternion
from raw_images import HEIGHT, WIDTH, raw_image
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from aerial_track_range.common.clock import NS
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import body_from_camera
from aerial_track_range.navigation.readings import BodyPose, Mount
from aerial_track_range.readers.bags.recovery import zstd
from aerial_track_range.readers.recording import open_recording
from aerial_track_range.settings import Settings
from aerial_track_range.simulation import bag

FRAMES = 20
STAMPS_NS = [100 * NS + n * NS // 10 for n in range(FRAMES)]
STORAGES = ("mcap", "mcap zstd", "db3", "ros1", "ros1 lz4")


def small_records():
    mount = Mount(body_from_camera(45), np.zeros(3))
    records = [(STAMPS_NS[0], "/tf_static", bag.mount_transform(0, mount))]
    for n, ns in enumerate(STAMPS_NS):
        image = raw_image("bgr8", stamp_ns=ns)
        image.header.frame_id = bag.CAMERA_FRAME
        pose = BodyPose(ns, np.array([n, 0.0, 30.0]), np.array([0.0, 0.0, 0.0, 1.0]))
        records += [
            (ns, "/odom", bag.odometry(pose, np.zeros(3))),
            (ns, "/fix", bag.fix(ns, np.array([47.0, 8.0, 530.0]))),
            (ns, "/camera/camera_info", bag.camera_info(ns, Camera.spanning(WIDTH, HEIGHT, 70))),
            (ns, "/camera/image", image),
        ]
    return records


def gimbal_message(stamp_ns, xyzw=(0.0, -0.3827, 0.0, 0.9239), flags=32, component=0):
    fields = bag.header(stamp_ns, "base_link_frd"), 0, component, flags, quaternion(xyzw)
    return bag.message("mavros_msgs/GimbalDeviceAttitudeStatus", *fields, 0, 0, 0, 0)


def write_small(folder, storage, records=None, spoil=lambda topic, ns, data: data, empty=()):
    """Gives the bag and its one file of storage. `empty` lists topics, each with its type."""
    ros1, store = storage.startswith("ros1"), bag.STORE
    path = folder / ("flight.bag" if ros1 else "flight")
    if ros1:
        writer = Ros1Writer(path)
        writer.chunk_threshold = 30_000
        if storage.endswith("lz4"):
            writer.set_compression(Ros1Writer.CompressionFormat.LZ4)
    else:
        plugin = StoragePlugin.SQLITE3 if storage.startswith("db3") else StoragePlugin.MCAP
        writer = Writer(path, version=8, storage_plugin=plugin)
        if storage.endswith("zstd"):
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
    with writer:
        connections = {t: writer.add_connection(t, kind, typestore=store) for t, kind in empty}
        for ns, topic, message in sorted(records or small_records(), key=lambda r: r[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], ns, spoil(topic, ns, bytes(serialise(message, kind))))
    file = path if ros1 else next(path.glob("flight*"))
    if storage.endswith("zstd"):
        _add_checksum(file)
    return path, file


def _add_checksum(file):
    """rosbags writes none, and then one damaged bit of a compressed chunk can change anything."""
    data = bytearray(file.read_bytes())
    at = data.index(b"\4\0\0\0zstd")
    records = zstd.ZstdDecompressor().decompress(bytes(data[at + 16 :]))
    data[at - 4 : at] = zlib.crc32(records).to_bytes(4, "little")
    file.write_bytes(data)


def without_definitions(file, kind="%"):
    """As Humble records, or a later release that lacks the type's package."""
    with closing(sqlite3.connect(file)) as base, base:
        base.execute("DELETE FROM message_definitions WHERE topic_type LIKE ?", [kind])


def frames_of(path, **settings):
    recording = open_recording(path, Settings(**settings))
    return list(recording.frames()), recording


def readings_of(frames, kind):
    return [each for frame in frames for each in frame.sensors.readings if isinstance(each, kind)]
