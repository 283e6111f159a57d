import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from aerial_track_range.msg import TrackedRange
from ament_index_python.packages import get_package_share_directory
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header

from aerial_track_range.common.flags import Flag
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.geometry.rotations import world_from_camera
from aerial_track_range.nodes.box_messages import tracks_message, tracks_of
from aerial_track_range.nodes.terrain_messages import terrain_message, terrain_of
from aerial_track_range.terrain.state import Landmarks, TerrainState, Viewpoint
from aerial_track_range.tracking.tracks import Tracks


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def leaves(value):
    if isinstance(value, dict):
        return [leaf for each in value.values() for leaf in leaves(each)]
    return np.ravel(value).tolist()


def test_the_message_names_every_flag():
    named = {
        name: getattr(TrackedRange, name)
        for name in dir(TrackedRange)
        if name.isupper() and name != "SLOT_TYPES"
    }
    assert {name: bits for name, bits in named.items() if not name.startswith("_")} == dict(
        Flag.__members__
    )


@pytest.mark.skipif("ROS_DISTRO" in os.environ, reason="a real ROS 2 has the real packages")
@pytest.mark.parametrize(
    "package, name, digest",
    [
        (
            "vision_msgs",
            "Detection2DArray",
            "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
        ),
        (
            "vision_msgs",
            "Detection3DArray",
            "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
        ),
        (
            "mavros_msgs",
            "GimbalDeviceAttitudeStatus",
            "9d9469b2a70c1003f972b22948b613abe66d0dbbc83d24d9fadd5b47a28b7cef",
        ),
        (
            "mavros_msgs",
            "LandingTarget",
            "5990fb2fa6d4bcb74130fc0b7fd1ab10430553e72f8d8ffdd9bc2fbd46e11c72",
        ),
        (
            "tf2_msgs",
            "TFMessage",
            "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
        ),
    ],
)
def test_the_stand_in_packages_have_the_standard_wire_format(package, name, digest):
    described = json.loads(
        Path(get_package_share_directory(package), "msg", f"{name}.json").read_text()
    )
    assert described["type_hashes"][0]["hash_string"] == f"RIHS01_{digest}"


def test_tracks_survive_the_wire():
    tracks = Tracks(
        np.array([3, 9]),
        np.array([[1.0, 2, 30, 40], [5, 5, 9, 20]]),
        np.array([0.9, 0.4]),
        np.array(["car", "person"]),
        np.array([False, True]),
        np.array([2.5, np.nan]),
    )
    arrived = tracks_of(sent(tracks_message(Header(), tracks)))
    assert leaves(asdict(arrived)) == pytest.approx(leaves(asdict(tracks)), nan_ok=True)


@pytest.mark.parametrize("full", [True, False])
def test_the_terrain_state_survives_the_wire(full):
    rng = np.random.default_rng(0)
    far_m = np.array([4e5, -3e5, 50.0])
    state = (
        TerrainState(
            Flag.SHORT_BASELINE,
            Camera(640, 360, 500.0, 501.0, 320.0, 170.0, (0.1, 0.01, 0.0, 0.0), True),
            Viewpoint(far_m, world_from_camera(40, 10, 2), 2.0, 0.01, 0.03),
            Lens(0.01, -0.002),
            Landmarks(far_m + rng.normal(0, 50, (20, 3)), rng.random(20), rng.random(20) > 0.5),
            0.02,
            0.01,
            0.03,
            rng.random((4, 4)),
            3,
            Anchor((47.1, 8.2, 500.0), far_m, "datum"),
            1.5,
            far_m + 1,
        )
        if full
        else TerrainState(Flag.NO_CAMERA)
    )
    arrived = terrain_of(sent(terrain_message(Header(), state, (640, 360))))
    assert leaves(asdict(arrived)) == pytest.approx(leaves(asdict(state)), abs=1e-4, nan_ok=True)
