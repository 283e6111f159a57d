"""The landing node and the target that it gives MAVROS."""

import numpy as np
import pytest
from aerial_track_range.srv import SetPad
from pad_scene import HEIGHT_M, hover_over_pad
from ros_session import KINDS, planned

from aerial_track_range.navigation.fields import stamp_ns, xyz
from aerial_track_range.nodes.make import message_type


def test_a_pad_2_m_ahead_and_1_m_left_at_heading_90(ros, tmp_path):
    """Three nodes watch one hover: for PX4, for ArduPilot, and with the default of no target."""
    flight, given = hover_over_pad(tmp_path)
    given |= {"detector_side_px": 160, "feature_side_px": 160}  # three chains share the cores
    plans = []
    for name in ("px4", "ardupilot", "none"):
        ros.listen(f"/{name}/raw", f"/{name}/landing_zone")
        target = {"landing_target": name} if name != "none" else {}
        plans += planned(namespace=name, landing_target_topic=f"/{name}/raw", **given, **target)
    ros.start(plans)
    assert "No image" in ros.call(SetPad, "/none/set_pad", u=5.0, v=5.0).message
    ros.fly(flight, "--endless", subscribers=3)
    ros.next("/none/landing_zone", lambda each: each.zone == "clear")
    assert "must lie in" in ros.call(SetPad, "/none/set_pad", u=-5.0, v=5.0).message
    ros.until(lambda: ros.heard["/px4/raw"] and ros.heard["/ardupilot/raw"])
    ros.processes["aircraft"].kill()
    ros.next("/px4/landing_zone", lambda each: each.reasons == ["stale"] and not each.box)
    ros.finish(None)

    px4, ardupilot = ros.heard["/px4/raw"][-1], ros.heard["/ardupilot/raw"][-1]
    assert (px4.frame, px4.header.frame_id) == (1, "map")
    assert xyz(px4.pose.position) == pytest.approx([32, 41, 0], abs=0.3)
    assert (ardupilot.frame, ardupilot.header.frame_id) == (12, "base_link")
    assert xyz(ardupilot.pose.position) == pytest.approx([2, 1, -HEIGHT_M], rel=0.03)
    assert ardupilot.distance == pytest.approx(np.linalg.norm(xyz(ardupilot.pose.position)))
    clear = {stamp_ns(each) for each in ros.heard["/px4/landing_zone"] if each.zone == "clear"}
    assert {stamp_ns(each) for each in ros.heard["/px4/raw"]} <= clear
    assert not ros.heard["/none/raw"]


@pytest.mark.parametrize(
    "stages, dying", [("pipeline", "pipeline"), ("detector,tracker,terrain", "detector")]
)
def test_it_takes_the_other_nodes_tracks_and_fails_safe_when_they_stop(
    ros, tmp_path, stages, dying
):
    flight, given = hover_over_pad(tmp_path)
    ros.listen("/landing_zone", "/diagnostics")
    searches = []
    kind = message_type(KINDS["detections"])
    ros.node.create_subscription(kind, "/landing_detections", searches.append, 10)
    ros.start(planned(**given | {"stages": f"{stages},landing"}))
    ros.diagnosis("landing", lambda each: each["tracks_from"] == "other nodes")
    ros.fly(flight, "--endless", subscribers=2)
    ros.next("/landing_zone", lambda each: each.zone == "clear" and each.pad_in_body.z < 0)

    ros.processes[dying].kill()
    ros.next("/landing_zone", lambda each: each.reasons == ["no_tracks"])
    since = len(ros.heard["/landing_zone"])
    ros.diagnosis("landing", lambda each: "have stopped" in each["message"])
    assert "clear" not in {each.zone for each in ros.heard["/landing_zone"][since:]}
    ros.restart(dying)
    ros.next("/landing_zone", lambda each: each.zone == "clear")
    assert not searches
