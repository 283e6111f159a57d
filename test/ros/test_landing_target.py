"""The landing targets that must not reach an autopilot."""

import os
import subprocess

from pad_scene import hover_over_pad
from ros_session import command_line, planned


def test_ardupilot_gets_no_target_older_than_its_lag_covers(ros, tmp_path):
    flight, given = hover_over_pad(tmp_path)
    ros.listen("/raw", "/landing_zone", "/diagnostics")
    ros.start(planned(landing_target="ardupilot", landing_target_topic="/raw", **given))
    ros.fly(flight, "--endless", "--delay", "0.26")
    for _ in range(3):
        ros.next("/landing_zone", lambda each: each.zone == "clear" and each.pad_in_body.z < 0)
    assert not ros.heard["/raw"]
    said = ros.diagnosis("landing", lambda each: "withheld" in each["message"])
    assert "the limit is 0.25 s" in said["message"] and float(said["target_age_ms"]) > 250


def test_a_mavros_that_swaps_the_axes_is_refused_for_ardupilot(tmp_path):
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "mavros_msgs").touch()
    (tmp_path / "share/mavros_msgs").mkdir()
    (tmp_path / "share/mavros_msgs/package.xml").write_text(
        "<package><version>2.9.0</version></package>"
    )
    older = {"AMENT_PREFIX_PATH": f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}"}
    (node,) = planned(stages="landing", landing_target="ardupilot")
    done = subprocess.run(
        command_line(node), env=os.environ | older, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2 and "MAVROS 2.10 or newer. This is 2.9.0" in done.stderr
