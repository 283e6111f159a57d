"""The launch files under `ros2 launch` itself, which only a full ROS 2 install has."""

import os
import re
import shutil
import signal

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from ros_session import SHARE

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="there is no ros2 command")

ROBOT = """<launch>
  <arg name="model" default="robot.urdf"/>
  <arg name="images" default="true"/>
  <arg name="namespace" default="robot"/>
  <set_parameter name="robot_name" value="kestrel"/>
  <push_ros_namespace namespace="$(var namespace)"/>
  {include}
  <arg name="camera" default="front"/>
  <log message="The robot has $(var model) and a $(var camera) camera."/>
  <executable cmd="sleep 600" name="autopilot"/>
</launch>"""


@pytest.fixture
def launch(ros):
    def start(*words):
        ros.run("launch", ["ros2", "launch", "--noninteractive", *map(str, words)])
        return ros.processes["launch"]

    yield start
    ros.processes["launch"].send_signal(signal.SIGINT)
    ros.processes["launch"].wait(30)


def robot(folder, wrapper="{}", **given):
    passed = "".join(f'<arg name="{key}" value="{value}"/>' for key, value in given.items())
    path = folder / "robot.launch.xml"
    include = f'<include file="{SHARE}/launch/range.launch.py">{passed}</include>'
    path.write_text(ROBOT.format(include=wrapper.format(include)))
    return path


def values(ros, node, *names):
    answer = ros.call(GetParameters, f"{node}/get_parameters", names=names)
    return [parameter_value_to_python(each) for each in answer.values]


def test_arguments_take_effect_and_a_killed_node_is_restarted(ros, launch):
    given = ["min_score:=0.5", "classes:=[person]", "mount_offset_m:=[0.1,0,-0.2]"]
    launch("aerial_track_range", "range.launch.py", *given, "pad_marker_id:=3", "mount_down_deg:=9")
    ros.until(lambda: ros.log("launch").count("Ready.") == 2)
    found = values(ros, "/landing", "min_score", "classes", "mount_offset_m", "pad_marker_id")
    assert found == [0.5, ["person"], [0.1, 0, -0.2], 3]
    pid = re.search(r"pipeline-\d\]: process started with pid \[(\d+)", ros.log("launch"))[1]
    os.kill(int(pid), signal.SIGKILL)
    ros.until(lambda: ros.log("launch").count("Ready.") == 3)
    ros.listen("/diagnostics")
    assert (
        "is silent" in ros.diagnosis("/pipeline", lambda each: each["message"] != "OK")["message"]
    )


def test_a_robots_launch_file_and_ours_keep_their_own_arguments(ros, launch, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/robot/pipeline: {ros__parameters: {navigation: rtk}}\n"
        "/camera: {ros__parameters: {framerate: 30}}"
    )
    parent = robot(tmp_path, mount_down_deg=45, params_file=tmp_path / "p.yaml")
    launch(parent, "model:=other.urdf", "preset:=realtime")
    found = values(ros, "/robot/pipeline", "model", "mount_down_deg", "preset", "navigation")
    assert found == ["", 45, "realtime", "rtk"]
    assert "The robot has other.urdf and a front camera." in ros.log("launch")


def test_a_refusal_fails_our_own_launch(ros, launch):
    assert launch("aerial_track_range", "range.launch.py", "model:=absent.onnx").wait(60) == 1
    assert "absent.onnx" in ros.log("launch") and ros.log("launch").count("process started") == 1


@pytest.mark.parametrize("wrapper", ["{}", '<timer period="0.1">{}</timer>'], ids=["now", "later"])
def test_a_refusal_is_not_repeated_and_leaves_a_robot_running(ros, launch, tmp_path, wrapper):
    launched = launch(robot(tmp_path, wrapper, model="absent.onnx"))
    ros.until(lambda: "exit code 2" in ros.log("launch"))
    pid = re.search(r"autopilot-\d\]: process started with pid \[(\d+)", ros.log("launch"))[1]
    os.kill(int(pid), signal.SIGTERM)
    assert launched.wait(30) == 0
    assert ros.log("launch").count("process started") == 2


def test_a_replay_ends_with_its_bag(ros, launch, flight):
    ros.listen("tracked_ranges")
    launched = launch("aerial_track_range", "replay.launch.py", f"bag:={flight.bag}", "rate:=2")
    ros.until(lambda: launched.poll() == 0, 60)
    assert flight.shot(ros.heard["tracked_ranges"][-1]) is flight.footage.shots[-1]
    assert "[ERROR]" not in ros.log("launch")
