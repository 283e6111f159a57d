"""Gimbals that are slow, on a clock of their own, two at once, or overridden by a setting."""

import numpy as np
import pytest
from aircraft_records import gimbal_records, on_a_gimbal
from cards import airdata, card, ranged
from flights import fly, footage, records_of
from moving_gimbal import filmed, with_gimbal
from small_bags import STAMPS_NS, frames_of, gimbal_message, readings_of, small_records, write_small

from aerial_track_range.common.clock import NS
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.navigation.readings import GimbalAttitude

# Pixels on the edge of a tree or a car break the promise now and then, even without a fault.
RARELY = 0.005


def times_without_pose(outcome):
    rows = outcome.rows("tracks")
    assert len({row["frame"] for row in rows}) > 60
    missing = ("no_navigation", "no_mount", "no_attitude")
    return {float(row["time_s"]) for row in rows if any(each in row["flags"] for each in missing)}


def assert_ranges_well(outcome):
    assert not times_without_pose(outcome)
    assert outcome.wrong_but_reliable() < RARELY
    assert outcome.compared("objects", 2.5).reliable.mean() > 0.8
    assert np.quantile(outcome.position_errors_m(2.5), 0.8) < 5


@pytest.mark.parametrize(
    ("move", "timing"),
    [
        ("slews", {"every": 30}),
        ("nods", {"every": 30}),
        ("slews", {"every": 3, "clock_s": -40}),
        ("slews", {"every": 30, "clock_s": 7, "delay_s": 0.1}),
    ],
    ids=["1 Hz", "1 Hz, unseen by the samples", "own clock", "both, and delayed"],
)
def test_the_images_carry_the_attitude_between_a_gimbals_samples(tmp_path, move, timing):
    film = filmed(move)
    assert_ranges_well(fly(tmp_path, film, records=with_gimbal(film, **timing)))


def test_a_tilt_between_samples_is_followed_without_a_map(tmp_path):
    """In a hover over ground of known height, the range rests on the tilt alone. The samples say
    45 degrees throughout, which is up to 8 degrees and 12% off."""
    film = filmed("nods", manoeuvre="still", terrain="level", seconds=3.0, height_m=60.0)
    records = with_gimbal(film, grade="exact")
    outcome = fly(tmp_path, film, records=records, ground_up_m=0.0, navigation="rtk")
    objects = outcome.compared("objects", 0.3)
    assert np.quantile(objects.error, 0.95) < 0.03 and objects.reliable.mean() > 0.5
    assert outcome.wrong_but_reliable() < RARELY


def test_a_gimbal_that_stops_is_bridged_for_three_seconds_only(tmp_path):
    film = filmed("slews")
    records = with_gimbal(film, every=3)
    end_ns = min(ns for ns, _, _ in records) + 3 * NS  # 2 s into the video
    outcome = fly(
        tmp_path, film, records=[r for r in records if "gimbal" not in r[1] or r[0] < end_ns]
    )
    assert min(times_without_pose(outcome)) == pytest.approx(5, abs=0.25)
    assert outcome.wrong_but_reliable() < RARELY


def test_a_slow_gimbal_in_a_log_is_used_for_a_video(tmp_path):
    film = filmed("slews")
    header, *rows = airdata(film, 1.0).splitlines()
    rows = [row if n % 10 == 0 else row.rsplit(",", 3)[0] + ",,," for n, row in enumerate(rows)]
    video = card(tmp_path, film)
    (log := tmp_path / "log.csv").write_text("\n".join([header, *rows]) + "\n")
    outcome = ranged(video, log, 1.0, field_of_view_deg=70.0)
    assert outcome.summary["attitude_from"] == "gimbal" and not times_without_pose(outcome)
    assert outcome.wrong_but_reliable() < RARELY
    assert outcome.compared("objects", 3).reliable.mean() > 0.6


def test_of_two_gimbals_on_one_topic_the_lower_component_is_followed(tmp_path, caplog):
    records = small_records()
    for ns in STAMPS_NS:
        records.append((ns, "/gimbal", gimbal_message(ns, component=154)))
        records.append((ns + NS // 20, "/gimbal", gimbal_message(ns, (0, 0, 1, 0), component=171)))
    attitudes = readings_of(frames_of(write_small(tmp_path, "mcap", records)[0])[0], GimbalAttitude)
    assert [round(each.quaternion_xyzw[3], 2) for each in attitudes] == [0.92] * 20
    assert caplog.text.count("several gimbals") == 1


def test_two_gimbals_that_cannot_be_told_apart_give_way_to_the_images(tmp_path, caplog):
    film = filmed("slews")
    records = with_gimbal(film, every=6)
    times_ns = [ns + NS // 10 for ns, topic, _ in records if "gimbal" in topic]
    records += [
        (ns, "/mavros/gimbal", gimbal_message(ns, (0, 0, 1, 0), component=1)) for ns in times_ns
    ]
    outcome = fly(tmp_path, film, records=records)
    assert np.nanmedian(outcome.position_errors_m(3)) < 5 and outcome.wrong_but_reliable() < RARELY
    assert caplog.text.count("Two gimbals") == 1


@pytest.mark.parametrize("source", ["bag", "video"])
def test_mount_down_deg_overrides_a_gimbal(tmp_path, source, caplog):
    """The camera is fixed, and the gimbal carries something else, which looks to the left."""
    film = footage(seconds=4.0)
    if source == "bag":
        sensed = film.sensed("typical")
        left = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]) @ on_a_gimbal(film.sensed("typical"))
        records = records_of(film, sensed) + gimbal_records(sensed, left, 64)
        outcome = fly(tmp_path, film, records=records, mount_down_deg=45.0)
    else:
        header, *rows = airdata(film, 1.0).splitlines()
        rows = [row.rsplit(",", 3)[0] + ",-60,-45,0" for row in rows]
        video = card(tmp_path, film)
        (log := tmp_path / "log.csv").write_text("\n".join([header, *rows]) + "\n")
        outcome = ranged(video, log, 1.0, mount_down_deg=45.0, field_of_view_deg=70.0)
    assert np.median(outcome.compared("objects").error) < 0.05
    assert not any("mismatch" in row["flags"] for row in outcome.rows("tracks"))
    assert caplog.text.count("gimbal's attitude is not used") == 1


def test_mount_offset_m_applies_to_a_gimbal(tmp_path):
    records = small_records()[1:] + [(ns, "/gimbal", gimbal_message(ns)) for ns in STAMPS_NS]
    frames, _ = frames_of(write_small(tmp_path, "mcap", records)[0], mount_offset_m=(0, 0, -0.5))
    navigation = Navigation("rtk")
    for frame in frames:
        navigation.advance(frame.stamp_ns, frame.sensors)
    pose = navigation.camera_poses(np.array([STAMPS_NS[10]]))
    assert pose.position_m[0, 2] == pytest.approx(29.5)
    assert pose.world_from_camera[0, :, 2] == pytest.approx([0.7071, 0, -0.7071], abs=1e-3)
