"""One picture in each of ROS's encodings, packed here without OpenCV's conversions."""

import numpy as np

from aerial_track_range.simulation import bag

HEIGHT, WIDTH = 48, 64
_Y, _X = np.mgrid[:HEIGHT, :WIDTH]
# Smooth, so that shared colour costs little, and unlike in each channel and direction.
PICTURE = np.dstack([40 + 2 * _X, 60 + 3 * _Y, 220 - _X - 2 * _Y]).astype(np.uint8)


def _yuv():
    """ITU-R BT.601, with luma from 16 to 235."""
    matrix = [[24.966, 128.553, 65.481], [112, -74.203, -37.797], [-18.214, -93.786, 112]]
    return np.rint(PICTURE / 255 @ np.transpose(matrix) + (16, 128, 128)).astype(np.uint8)


def _planes(encoding, bits):
    y, u, v = _yuv().transpose(2, 0, 1)
    if encoding in ("nv12", "nv21"):
        return [y, np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]]
    if encoding == "nv24":
        return [y, np.dstack([u, v])]
    if "y" in encoding and "bayer" not in encoding:
        chroma = np.where(_X % 2, v, u)
        return [np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])]
    name = encoding.rstrip("0123456789").removeprefix("bayer_")
    channels = np.array(["bgra".index(letter) for letter in name])
    values = np.dstack([PICTURE, np.full_like(y, 255)])
    values = values.astype(np.uint16) << (bits - 8) if encoding.endswith("16") else values
    if encoding.startswith("bayer"):
        return [values[_Y, _X, channels[_Y % 2 * 2 + _X % 2]]]
    return [values[..., channels]]


def raw_image(encoding, padding=0, bits=16, big_endian=False, stamp_ns=10**9):
    """`padding` bytes follow each row."""
    rows = []
    for plane in _planes(encoding, bits):
        plane = plane.astype(">u2") if big_endian else plane
        row = np.ascontiguousarray(plane).reshape(len(plane), -1).view(np.uint8)
        doubled = 2 if rows and encoding == "nv24" else 1
        rows.append(np.pad(row, ((0, 0), (0, doubled * padding))))
    data = np.concatenate([each.ravel() for each in rows])
    fields = HEIGHT, WIDTH, encoding, int(big_endian), rows[0].shape[1], data
    return bag.message("sensor_msgs/Image", bag.header(stamp_ns, "camera"), *fields)
