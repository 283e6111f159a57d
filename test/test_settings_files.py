"""Settings as ROS and people write them, and the limits on YAML and JSON."""

import json
from dataclasses import asdict

import pytest
import yaml
from damage import capped

from aerial_track_range import InputError
from aerial_track_range.cli.options import settings_from
from aerial_track_range.readers.camera_file import read_camera
from aerial_track_range.readers.error_model_file import BUNDLED_ERROR_MODEL, read_error_models
from aerial_track_range.readers.settings_file import read_settings
from aerial_track_range.settings import Settings

ROBOT = """
/**:
  ros__parameters: {use_sim_time: false, navigation: rtk, robot_name: kite}
/camera:
  ros__parameters: {fps: 30, model: imx477}
mavros:
  imu:
    ros__parameters: {frame_id: base_link}
uav1:
  pipeline:
    ros__parameters: {min_score: 0.3}
/*/landing:
  ros__parameters: {landing_zone_m: 4.0}
"""


def saved(folder, text, name="a.yaml"):
    (folder / name).write_text(text)
    return folder / name


def test_the_output_of_ros2_param_dump_is_a_settings_file(tmp_path):
    settings = Settings(min_score=0.3, classes=("person",), mount_down_deg=45.0)
    values = {k: list(v) or None if isinstance(v, tuple) else v for k, v in vars(settings).items()}
    values |= {"use_sim_time": False, "start_type_description_service": True}
    values["qos_overrides"] = {"/parameter_events": {"publisher": {"depth": 1000}}}
    dump = saved(tmp_path, yaml.dump({"/uav1/pipeline": {"ros__parameters": values}}))
    assert settings_from(dump, None) == settings
    as_ros_reads_it = {k: "null" if v is None else v for k, v in read_settings(dump).items()}
    assert Settings.from_mapping(as_ros_reads_it) == settings


def test_a_robots_parameter_file_gives_only_the_sections_for_our_nodes(tmp_path, caplog):
    path = saved(tmp_path, ROBOT)
    assert read_settings(path) == {"navigation": "rtk", "min_score": 0.3, "landing_zone_m": 4}
    assert "robot_name is no setting of ours" in caplog.text
    assert read_settings(path, "/uav1/pipeline") == {"navigation": "rtk", "min_score": 0.3}
    assert read_settings(path, "/uav2/landing") == {"navigation": "rtk", "landing_zone_m": 4}
    assert read_settings(path, "landing") == {"navigation": "rtk"}


def test_a_renamed_nodes_section_is_read_and_a_mistake_is_still_named(tmp_path):
    def section(node, values):
        return settings_from(saved(tmp_path, f"{node}: {{ros__parameters: {values}}}"), None)

    assert section("front_ranger", "{min_score: 0.3}").min_score == 0.3
    with pytest.raises(InputError, match="Did you mean min_score"):
        section("/**", "{min_scor: 0.3}")
    with pytest.raises(InputError, match="has no section for"):
        section("/camera", "{fps: 30}")


def aliases(levels, copies):
    """Each line holds the one before it this many times."""
    lines = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * copies)}]" for n in range(levels))
    return "\n".join(["a0: &a0 [1]", *lines, f"classes: *a{levels}"])


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("classes: " + "[" * 5000 + "]" * 5000, "32 levels"),
        ("classes: &a [*a]", "32 levels"),
        (aliases(5000, 1), "32 levels"),
        (aliases(12, 9), "100,000 values"),
        ("#" * 6_000_000, "MB"),
    ],
    ids=["brackets", "itself", "chain", "doubling", "size"],
)
@pytest.mark.parametrize("read", [lambda path: settings_from(path, None), read_camera])
def test_yaml_past_a_limit_is_refused_quickly(tmp_path, read, text, limit):
    with capped(), pytest.raises(InputError, match=limit):
        read(saved(tmp_path, text))


@pytest.mark.parametrize("levels", [33, 100_000])
def test_deep_nesting_is_refused_in_an_option_and_in_an_error_model(tmp_path, levels):
    deep = "[" * levels + "]" * levels
    with capped(), pytest.raises(InputError, match="--set classes is nested more than 32"):
        settings_from(None, [f"classes={deep}"])
    with capped(), pytest.raises(InputError, match="nested more than 32"):
        read_error_models(saved(tmp_path, deep))


@pytest.mark.parametrize(
    "value",
    ["min_score=" + "9" * 400, "model=2026-13-45", "classes=[" + "x" * 100_000 + "]"],
    ids=["huge", "date", "long"],
)
def test_an_absurd_value_gets_a_short_refusal(value):
    with pytest.raises(InputError) as refusal:
        settings_from(None, [value])
    assert len(str(refusal.value)) < 200


@pytest.mark.parametrize("quantile", ["NaN", "0", "-1.9"])
def test_an_error_model_that_would_void_the_intervals_is_refused(tmp_path, quantile):
    text = BUNDLED_ERROR_MODEL.read_text().replace("1.94", quantile)
    with pytest.raises(InputError, match="not an error model"):
        read_error_models(saved(tmp_path, text))


def test_a_stored_record_of_a_run_gives_its_settings(tmp_path):
    settings = Settings(preset="realtime", sizes=("boat 6 2 1.5",), search_every_s=1e-5)
    record = json.dumps({"format": 1, "version": "0.3.0", "settings": asdict(settings)}, indent=2)
    assert settings_from(saved(tmp_path, record, "run.json"), None) == settings
