"""The odometry and GNSS in a bag, for a camera that recorded to a card of its own."""

from collections import Counter
from pathlib import Path

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.rotations import aircraft_angles
from aerial_track_range.navigation.fields import is_place, stamp_ns, xyz, xyzw
from aerial_track_range.navigation.readings import Fix
from aerial_track_range.readers.bags.files import BagFile
from aerial_track_range.readers.bags.topics import bag_topics
from aerial_track_range.readers.telemetry.log import DAMAGED, Log, Places, Timed
from aerial_track_range.readers.telemetry.outliers import HEIGHT_M, METRES, TIME_S, sound


def read_bag_log(path: Path) -> Log:
    """Places stay in the odometry's own frame. Times count from the first pose."""
    bag = BagFile(path)
    roles = bag_topics(bag, {}, ("odometry", "fix"))
    if "odometry" not in roles.values():
        raise InputError(f"{path} holds no position: it has no Odometry or PoseStamped topic.")
    rows, origin, skipped = [], None, Counter[str]()
    for topic, _, message in bag.messages(roles):
        if message is None:
            skipped[DAMAGED] += 1
        elif roles[topic] == "odometry":
            pose = getattr(message.pose, "pose", message.pose)
            rows.append([stamp_ns(message) / NS, *xyz(pose.position), *xyzw(pose.orientation)])
        elif origin is None and rows and message.status.status >= 0:
            fix = Fix(0, message.latitude, message.longitude, message.altitude)
            if fix.plausible and is_place(position_m := np.array(rows[-1][1:4])):
                origin = Anchor(fix.geodetic, position_m, fix.datum)
    skipped += {DAMAGED: bag.lost.total() + bag.cut}
    table = sound(np.reshape(rows, (-1, 8)).T, (TIME_S, METRES, METRES, HEIGHT_M), skipped)
    start_s = float(table[0, 0]) if table.size else 0.0
    x, y, z, w = table[4:]
    # The same rotation between north, east, down and forward, right, down.
    wxyz = np.column_stack([w + z, x + y, x - y, w - z]) / np.sqrt(2)
    return Log(
        path,
        "ROS bag",
        Places(Timed.of(table[0] - start_s, *table[1:4]), origin),
        Timed.of(table[0] - start_s, *aircraft_angles(wxyz).T),
        utc_s=start_s,
        skipped=skipped,
    )
