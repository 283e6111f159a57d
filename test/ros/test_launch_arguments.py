"""Each launch argument reaches the nodes, and nobody else's does."""

from dataclasses import fields
from xml.etree import ElementTree

import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from ros_session import SHARE, command_line, planned
from std_msgs.msg import Header

from aerial_track_range.common.errors import InputError
from aerial_track_range.nodes.box_messages import detections_message, foreign_detections
from aerial_track_range.nodes.launch_arguments import Include, arguments, scoped
from aerial_track_range.nodes.launch_plan import FOUR
from aerial_track_range.settings import RULES, Settings

PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"


def by_node(processes):
    return {each.executable: each.parameters[0] for each in processes}


def parameters_of(ros, node):
    values = ros.call(GetParameters, f"{node}/get_parameters", names=list(RULES)).values
    return dict(zip(RULES, map(parameter_value_to_python, values), strict=True))


@pytest.mark.parametrize("name", ["range", "replay", "demo"])
def test_every_setting_is_an_argument(name):
    assert set(RULES) <= set(arguments(name))


def test_every_default_can_be_written_as_an_argument():
    defaults = {each.name: each.default for each in fields(Settings)}
    written = {
        key: yaml.safe_dump([v], default_flow_style=True)[1:-2] for key, v in defaults.items()
    }
    (node,) = planned(**{key: text for key, text in written.items() if defaults[key] != ""})
    assert Settings.from_mapping(node.parameters[0]) == Settings()


@pytest.mark.parametrize(
    "key, text, value",
    [
        ("classes", "[person]", ("person",)),
        ("classes", "person,car", ("person", "car")),
        ("classes", "['person', \"car\"]", ("person", "car")),
        ("sizes", "[boat 6 2 1.5, kite 1 airborne]", ("boat 6 2 1.5", "kite 1 airborne")),
        ("mount_offset_m", "[0.1, 0, -2e-1]", (0.1, 0.0, -0.2)),
        ("model", "123", "123"),
    ],
)
def test_lists_and_text_keep_their_type(key, text, value):
    assert by_node(planned(**{key: text})) == {"pipeline": {key: value}}


def test_arguments_reach_a_node_and_its_dump_serves_other_nodes(ros, tmp_path, monkeypatch):
    """The nodes run on the loopback profile, and are given a parameter that is not theirs."""
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    given = {"min_score": 0.5, "classes": "[person]", "mount_offset_m": "[0.1, 0, -0.2]"}
    ros.start(planned(mount_down_deg=45, **given))
    dumped = parameters_of(ros, "/pipeline")
    assert [dumped[key] for key in given] == [0.5, ["person"], [0.1, 0, -0.2]]

    dump = dumped | {"use_sim_time": False, "start_type_description_service": True}
    (tmp_path / "dump.yaml").write_text(yaml.safe_dump({"/pipeline": {"ros__parameters": dump}}))
    (ranger,) = planned(params_file=tmp_path / "dump.yaml", stages="ranger", preset="realtime")
    ranger.parameters.append({"robot_name": "kestrel"})
    ros.start([ranger])
    loaded = parameters_of(ros, "/ranger")
    assert [loaded[key] for key in given] == [dumped[key] for key in given]
    assert Settings.from_mapping(loaded).features == Settings(preset="realtime").features
    assert "robot_name is no setting of ours" in ros.log("ranger")
    ros.finish(None)

    ros.run("misspelt", [*command_line(ranger), "-p", "min_scor:=0.5"])
    assert ros.processes["misspelt"].wait(30) == 2
    assert "Did you mean min_score?" in ros.log("misspelt")


def test_each_node_gets_its_own_sections_of_a_robot_wide_file(tmp_path):
    sections = {
        "/**": {"navigation": "rtk", "robot_name": "kestrel"},
        "/camera": {"model": "imx477", "framerate": 30},
        "/uav1/detector": {"min_score": 0.3, "classes": ["car"]},
        "/uav2/detector": {"min_score": 0.6},
    }
    path = tmp_path / "robot.yaml"
    path.write_text(yaml.safe_dump({k: {"ros__parameters": v} for k, v in sections.items()}))
    found = by_node(planned(params_file=path, namespace="uav1", four_nodes=True, classes="[]"))
    assert found["detector"] == {"navigation": "rtk", "min_score": 0.3}
    assert found["ranger"] == {"navigation": "rtk"}

    path.write_text("/uav2/pipeline: {ros__parameters: {min_score: 0.6}}")
    with pytest.warns(UserWarning, match="has nothing for pipeline"):
        assert by_node(planned(params_file=path, namespace="uav1")) == {"pipeline": {}}


@pytest.mark.parametrize("given", [{"landing_target": "ardupilot"}, {"pad_marker_id": 3}])
def test_a_landing_argument_starts_the_landing_node_or_says_why_not(given):
    assert by_node(planned(**given)) == {"pipeline": given, "landing": given}
    for without in ({"landing": False}, {"stages": "pipeline"}):
        with pytest.warns(UserWarning, match="has no effect, since the landing node"):
            assert list(by_node(planned(**given, **without))) == ["pipeline"]


@pytest.mark.parametrize(
    "given",
    [{"mount_roll_deg": 180}, {"look_deg": "[45, 0]"}, {"search_every_s": 0, "four_nodes": True}],
)
def test_an_argument_that_no_started_node_can_use_is_named(given):
    with pytest.warns(UserWarning, match=f"{next(iter(given))} has no effect"):
        planned(**given)


def test_a_target_in_a_file_is_not_sent_unasked(tmp_path):
    (tmp_path / "p.yaml").write_text("landing_target: px4")
    assert list(by_node(planned(params_file=tmp_path / "p.yaml"))) == ["pipeline"]


def test_settings_take_effect_on_another_nodes_boxes(flight):
    assert "detector" not in by_node(planned(four_nodes=True, external_detections=True))
    found = flight.footage.shots[0].detections
    kept = foreign_detections(detections_message(Header(), found), Settings(classes=("person",)))
    assert set(kept.classes) == {"person"} < set(found.classes)


def test_an_including_file_keeps_its_arguments_to_itself():
    theirs = {"model": "robot.urdf", "images": "true", "namespace": "robot", "use_sim_time": "true"}
    configurations, said = theirs | {"mount_down_deg": "45", "preset": "realtime"}, []
    includes = [Include({"mount_down_deg"}), Include({"model", "images", "preset"}, theirs)]
    given = scoped("range", configurations, includes, said.append)
    assert (given["model"], given["namespace"]) == ("", "")
    assert [given[key] for key in ("mount_down_deg", "preset", "use_sim_time")] == [
        "45",
        "realtime",
        "true",
    ]
    assert any("model:=robot.urdf belongs to another" in each for each in said)


def test_an_unknown_argument_is_never_ignored_in_silence():
    with pytest.raises(InputError, match="Did you mean min_score"):
        scoped("range", {"min_scor": "1"}, [Include({"min_scor"})], pytest.fail)
    said = []
    scoped("range", {"fov": "70"}, [Include({"fov"})], said.append)
    assert said == ["fov is not an argument of range.launch.py; --show-args lists them."]


def test_nodes_are_restarted_and_the_player_ends_the_launch(flight):
    *nodes, player, rviz = planned("replay", bag=flight.bag, four_nodes=True, rviz=True)
    assert [each.executable for each in nodes if each.respawn and not each.required] == list(FOUR)
    assert player.required and not (player.respawn or rviz.respawn or rviz.required)


@pytest.mark.parametrize("exported", ["", str(SHARE / "config" / "large_images.xml")])
def test_localhost_only_confines_every_transport_of_the_profile(monkeypatch, exported):
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    monkeypatch.setenv(PROFILE, exported)
    (node,) = planned()
    profile = ElementTree.parse(node.additional_env.get(PROFILE, exported))
    addresses = {
        each.findtext("{*}type"): [address.text for address in each.findall(".//{*}address")]
        for each in profile.findall(".//{*}transport_descriptor")
    }
    assert addresses == {"SHM": [], "UDPv4": ["127.0.0.1"]}
    assert profile.findtext(".//{*}useBuiltinTransports") == "false"


def test_a_users_own_profile_is_kept(monkeypatch):
    monkeypatch.setenv(PROFILE, "mine.xml")
    assert PROFILE not in planned()[0].additional_env
