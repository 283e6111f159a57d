"""The landing node and the target that it gives MAVROS."""

import numpy as np
import pytest
from aerial_track_range.srv import SetPad
from pad_scene import HEIGHT_M, hover_over_pad
from ros_session import planned

from aerial_track_range.recordings.fields import stamp_ns, xyz


def test_a_pad_2_m_ahead_and_1_m_left_at_heading_90(ros, tmp_path):
    """Three nodes watch one hover: for PX4, for ArduPilot, and with the default of no target."""
    flight, given = hover_over_pad(tmp_path)
    plans = []
    for name in ("px4", "ardupilot", "none"):
        ros.listen(f"/{name}/raw", f"/{name}/landing_zone")
        target = {"landing_target": name} if name != "none" else {}
        plans += planned(namespace=name, landing_target_topic=f"/{name}/raw", **given, **target)
    ros.start(plans)
    assert "No image" in ros.call(SetPad, "/none/set_pad", u=5.0, v=5.0).message
    ros.fly(flight, subscribers=3)
    ros.next("/none/landing_zone", lambda each: each.zone == "clear")
    assert "must lie in" in ros.call(SetPad, "/none/set_pad", u=-5.0, v=5.0).message
    ros.until(lambda: ros.processes["aircraft"].poll() is not None)
    assert ros.next("/px4/landing_zone").reasons == ["stale"]
    ros.finish()

    px4, ardupilot = ros.heard["/px4/raw"][-1], ros.heard["/ardupilot/raw"][-1]
    assert (px4.frame, px4.header.frame_id) == (1, "map")
    assert xyz(px4.pose.position) == pytest.approx([32, 41, 0], abs=0.3)
    assert (ardupilot.frame, ardupilot.header.frame_id) == (12, "base_link")
    assert xyz(ardupilot.pose.position) == pytest.approx([2, 1, -HEIGHT_M], rel=0.03)
    assert ardupilot.distance == pytest.approx(np.linalg.norm(xyz(ardupilot.pose.position)))
    clear = {stamp_ns(each) for each in ros.heard["/px4/landing_zone"] if each.zone == "clear"}
    assert {stamp_ns(each) for each in ros.heard["/px4/raw"]} <= clear
    assert not ros.heard["/none/raw"]
