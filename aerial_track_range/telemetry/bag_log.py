"""The odometry and GNSS in a bag, for a camera that recorded to a card of its own."""

from pathlib import Path

import numpy as np

from aerial_track_range.errors import InputError
from aerial_track_range.frame import NS, Fix
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.rotations import aircraft_angles
from aerial_track_range.recordings.bag_files import BagFile
from aerial_track_range.recordings.bag_topics import bag_topics
from aerial_track_range.recordings.fields import stamp_ns, xyz, xyzw
from aerial_track_range.telemetry.log import Log, Places, Timed


def read_bag_log(path: Path) -> Log:
    """Places stay in the odometry's own frame. Times count from the first pose."""
    bag = BagFile(path)
    roles = bag_topics(bag, {}, ("odometry", "fix"))
    if "odometry" not in roles.values():
        raise InputError(f"{path} holds no position: it has no Odometry or PoseStamped topic.")
    rows, origin = [], None
    for topic, _, message in bag.messages(roles):
        if roles[topic] == "odometry":
            pose = getattr(message.pose, "pose", message.pose)
            rows.append([stamp_ns(message) / NS, *xyz(pose.position), *xyzw(pose.orientation)])
        elif origin is None and rows and message.status.status >= 0:
            fix = Fix(0, message.latitude, message.longitude, message.altitude)
            origin = (
                Anchor(fix.geodetic, np.array(rows[-1][1:4]), fix.datum) if fix.plausible else None
            )
    table = np.reshape(rows, (-1, 8)).T
    start_s = float(table[0, 0]) if rows else 0.0
    x, y, z, w = table[4:]
    # The same rotation between north, east, down and forward, right, down.
    wxyz = np.column_stack([w + z, x + y, x - y, w - z]) / np.sqrt(2)
    return Log(
        path,
        "ROS bag",
        Places(Timed.of(table[0] - start_s, *table[1:4]), origin),
        Timed.of(table[0] - start_s, *aircraft_angles(wxyz).T),
        utc_s=start_s,
    )
