"""ULog, BIN and tlog files of one made-up flight: north at 1.1 m/s, with the nose at 90 degrees.

A gimbal's row is (second, id, flags, yaw in degrees). Every gimbal looks 45 degrees down.
"""

import struct

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from scipy.spatial.transform import Rotation

HEADING_DEG, UTC_S = 90.0, 1_700_000_000
TIMES_S = np.arange(100) / 10


def latitude_deg(time_s):
    return 47 + 1e-5 * time_s


def wxyz(yaw_deg, pitch_deg=0.0):
    return np.roll(Rotation.from_euler("ZY", (yaw_deg, pitch_deg), degrees=True).as_quat(), 1)


def in_order(timed):
    return b"".join(data for _, data in sorted(timed, key=lambda each: each[0]))


def boot_us(time_s):
    return round((100 + time_s) * 1e6)


def tlog(gimbals=(), by_component=False):
    """`by_component` has each gimbal send for itself, where otherwise the autopilot names it."""
    autopilot, timed = mavlink.MAVLink(None, 1, 1), []

    def add(time_s, message, sender=autopilot):
        timed.append(
            (time_s, struct.pack(">Q", round((UTC_S + time_s) * 1e6)) + message.pack(sender))
        )

    for t in TIMES_S:
        ms, place = boot_us(t) // 1000, (round(latitude_deg(t) * 1e7), 80_000_000, 530_000, 30_000)
        add(t, autopilot.global_position_int_encode(ms, *place, 0, 0, 0, 0))
        add(t, autopilot.attitude_encode(ms, 0, 0, np.radians(HEADING_DEG), 0, 0, 0))
    for t, number, flags, yaw in gimbals:
        fields = 0, 0, 0, flags, wxyz(yaw, -45), 0, 0, 0, 0, 0, 0, 0 if by_component else number
        sender = mavlink.MAVLink(None, 1, number) if by_component else autopilot
        add(t, sender.gimbal_device_attitude_status_encode(*fields), sender)
    return in_order(timed)


_GNSS = (
    "uint64_t timestamp;double latitude;double longitude;double altitude_msl;"
    "uint64_t time_utc_usec;uint8_t fix_type;uint8_t satellites_used;"
)
_ULOG = {
    "vehicle_global_position": ("uint64_t timestamp;double lat;double lon;float alt;", "Qddf"),
    "vehicle_attitude": ("uint64_t timestamp;float[4] q;", "Q4f"),
    "gimbal_device_attitude_status": (
        "uint64_t timestamp;float[4] q;uint16_t device_flags;uint8_t gimbal_device_id;",
        "Q4fHB",
    ),
    "sensor_gnss": (_GNSS, "QdddQBB"),
    "vehicle_gnss": ("uint64_t timestamp;sensor_gnss receiver;", "QQdddQBB"),
}


def ulog(gimbals=(), places=("vehicle_global_position",)):
    def record(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    def row(time_s, topic, *values):
        fields = struct.pack(
            f"<H{_ULOG[topic][1]}", list(_ULOG).index(topic), boot_us(time_s), *values
        )
        return time_s, record("D", fields)

    timed = [row(t, "vehicle_attitude", *wxyz(HEADING_DEG)) for t in TIMES_S]
    for t in TIMES_S:
        place = latitude_deg(t), 8.0, 530.0
        gnss = *place, round((UTC_S + t) * 1e6), 6, 21
        values = {"sensor_gnss": gnss, "vehicle_gnss": (boot_us(t), *gnss)}
        timed += [row(t, topic, *values.get(topic, place)) for topic in places]
    for t, number, flags, yaw in gimbals:
        timed.append(row(t, "gimbal_device_attitude_status", *wxyz(yaw, -45), flags, number))
    timed += [(t, record("S", bytes.fromhex("2f731320250cbb12"))) for t in TIMES_S[::5]]
    head = b"ULog\x01\x12\x35\x01" + bytes(8)
    head += b"".join(record("F", f"{name}:{_ULOG[name][0]}".encode()) for name in _ULOG)
    for number, name in enumerate(_ULOG):
        head += record("A", struct.pack("<BH", 0, number) + name.encode())
    return head + in_order(timed)


_BIN = {
    "FMT": (128, "BBnNZ", "BB4s16s64s", "Type,Length,Name,Format,Columns"),
    "POS": (10, "QLLff", "Qiiff", "TimeUS,Lat,Lng,Alt,RelHomeAlt"),
    "ATT": (11, "QccC", "QhhH", "TimeUS,Roll,Pitch,Yaw"),
    "MNT": (12, "QBffff", "QBffff", "TimeUS,I,Roll,Pitch,YawB,YawE"),
}


def dataflash(gimbals=()):
    """A BIN log has no flags: it gives the yaw from the heading and from north side by side."""

    def record(name, *values):
        return struct.pack(f"<2sB{_BIN[name][2]}", b"\xa3\x95", _BIN[name][0], *values)

    head = b""
    for name, (number, letters, packing, columns) in _BIN.items():
        texts = (each.encode() for each in (name, letters, columns))
        head += record("FMT", number, 3 + struct.calcsize(f"<{packing}"), *texts)
    timed = []
    for t in TIMES_S:
        timed.append(
            (t, record("POS", boot_us(t), round(latitude_deg(t) * 1e7), 80_000_000, 530, 30))
        )
        timed.append((t, record("ATT", boot_us(t), 0, 0, round(HEADING_DEG * 100))))
    for t, number, _, yaw in gimbals:
        timed.append((t, record("MNT", boot_us(t), number, 0, -45, yaw, yaw + HEADING_DEG)))
    return head + in_order(timed)
