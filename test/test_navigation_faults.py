"""Faults of position, attitude and time that aircraft really have."""

from dataclasses import replace

import numpy as np
import pytest
from aircraft_records import GIMBAL_FLAGS, gimbal_records, on_a_gimbal
from flights import column, fly, footage, on_topic, records_of, without

from aerial_track_range.common.clock import NS
from aerial_track_range.evaluation.scores import scores
from aerial_track_range.geometry import rotations
from aerial_track_range.simulation import bag
from aerial_track_range.simulation.navigation_errors import START_NS

# Pixels on the edge of a tree or a car break the promise now and then, even without a fault.
RARELY = 0.005
# With poor navigation, a slower flight has too few reliable ranges to measure that share.
BRISK = {"speed_mps": 10.0}


def turn(degrees):
    return rotations.exp(np.radians(degrees) * rotations.UP)


@pytest.mark.parametrize("fault", ["held for a second", "rounded to 4 decimals"])
def test_intervals_hold_on_coarse_positions(tmp_path, fault):
    film, held = footage(), []
    for draw in range(4):
        sensed = film.sensed("typical", draw)
        if fault == "held for a second":
            sensed.position_m = sensed.position_m[np.arange(len(sensed.times_s)) // 30 * 30]
        else:
            step = np.array([7.5, 11.1, 0.1])
            sensed.position_m = np.round(sensed.position_m / step) * step
        outcome = fly(tmp_path / str(draw), film, sensed)
        assert outcome.wrong_but_reliable(0.3 if fault == "held for a second" else 0) < RARELY
        held.append(scores(outcome.compared("points"))["coverage"])
        if fault == "held for a second":
            assert scores(outcome.compared("points", 5))["median_error"] < 0.06
    assert np.mean(held) > 0.85


def test_below_the_take_off_point_ranges_still_come_from_the_terrain(tmp_path):
    film = footage()
    sensed = film.sensed("typical")
    sensed.position_m[:, 2] -= sensed.position_m[:, 2].mean() + 20
    objects = fly(tmp_path, film, sensed).compared("objects")
    assert np.mean(objects.source == "terrain") > 0.95
    assert scores(objects)["median_error"] < 0.03


@pytest.mark.parametrize("grade", ["typical", "poor"])
@pytest.mark.parametrize("step", ["3 m along", "3 m up", "20 degrees", "the whole frame"])
def test_an_estimator_reset_is_ridden_through(tmp_path, step, grade):
    film = footage(**BRISK) if grade == "poor" else footage()
    sensed = film.sensed(grade)
    after = sensed.times_s > 3.5
    sensed.position_m[after] += {"3 m along": (1.5, 2.6, 0), "3 m up": (0, 0, 3)}.get(step, 0)
    if step in ("20 degrees", "the whole frame"):
        sensed.world_from_body[after] = turn(20) @ sensed.world_from_body[after]
    if step == "the whole frame":
        sensed.position_m[after] = sensed.position_m[after] @ turn(20).T
    outcome = fly(tmp_path, film, sensed, navigation=grade)
    assert outcome.wrong_but_reliable() < RARELY
    objects = outcome.compared("objects", 3)
    assert np.nanquantile(np.abs(objects.speed_mps - objects.true_speed_mps), 0.95) < 2.5
    recovered = scores(outcome.compared("objects", 5.5))
    assert recovered["median_error"] < {"typical": 0.03, "poor": 0.08}[grade]
    assert recovered["coverage"] > 0.85
    assert recovered["half_width"] < {"typical": 0.03, "poor": 0.12}[grade]
    assert recovered["reliable"] > 0.75


@pytest.mark.parametrize("late_s", [0.15, 0.3, 0.5])
def test_late_image_stamps_are_measured(tmp_path, late_s):
    film = footage()
    sensed = film.sensed("typical")
    sensed.clock_offset_s = late_s
    outcome = fly(tmp_path, film, sensed)
    assert outcome.summary["clock_offset_s"] == pytest.approx(late_s, abs=0.025)
    assert outcome.wrong_but_reliable() < RARELY
    assert scores(outcome.compared("points", 3))["reliable"] > 0.8


@pytest.mark.parametrize("which", [0, 100])
def test_one_pose_stamped_years_ahead_is_dropped(tmp_path, which):
    film = footage()
    records = records_of(film, film.sensed("typical"))
    on_topic(records, "odom")[which].header.stamp.sec += 100_000_000
    found = scores(fly(tmp_path, film, records=records).compared("points"))
    assert found["reliable"] > 0.85
    assert found["median_error"] < 0.03


def test_of_two_swapped_frames_one_is_dropped(tmp_path, caplog):
    film = footage()
    records = records_of(film, film.sensed("typical"))
    first, second = on_topic(records, "compressed")[31:33]
    first.header, second.header, first.data, second.data = (
        second.header,
        first.header,
        second.data,
        first.data,
    )
    outcome = fly(tmp_path, film, records=records)
    assert set(range(1, 71)) - set(column(outcome.rows("frames"), "frame")) == {33}
    assert "dropped" in caplog.text
    assert scores(outcome.compared("points", 3.5))["reliable"] > 0.85


def test_the_second_pass_of_a_looped_bag_equals_the_first(tmp_path):
    film = footage()
    records = records_of(film, film.sensed("typical"))
    again = [(recorded_ns + 9 * NS, topic, message) for recorded_ns, topic, message in records]
    flight = fly(tmp_path, film, records=records + again)
    boxes = (flight.flight / "detections.csv").read_text().splitlines()
    later = [f"{int(line.partition(',')[0]) + 70},{line.partition(',')[2]}" for line in boxes[1:]]
    (flight.flight / "detections.csv").write_text("\n".join(boxes + later))
    rows = flight.again().rows("tracks")
    first, second = (
        [{**row, "frame": 0} for row in rows if (int(row["frame"]) > 70) == late]
        for late in (False, True)
    )
    assert len(first) > 300
    assert first == second


def test_identities_hold_when_most_frames_are_lost(tmp_path):
    film = footage(fps=30.0, seconds=4.0)
    kept = [shot for shot in film.shots if np.random.default_rng(shot.number).random() < 0.3]
    thinned = film.with_shots([replace(shot, number=number) for number, shot in enumerate(kept, 1)])
    outcome = fly(tmp_path, thinned)
    ids = outcome.ids_by_object()
    assert len(ids) >= 6
    assert all(len(own) == 1 for own in ids.values())
    assert len(set().union(*ids.values())) == len(ids)


def test_a_parked_car_stands_still_while_the_aircraft_flies_north(tmp_path):
    film = footage(heading_deg=0.0, speed_mps=5.0)
    records = records_of(film, film.sensed("typical"))
    assert on_topic(records, "odom")[50].twist.twist.linear.x == pytest.approx(5, abs=0.6)
    found = scores(fly(tmp_path, film, records=records).compared("objects"))
    assert found["speed_error_parked_mps"] < 0.4
    assert found["speed_error_moving_mps"] < 0.4


def test_a_heading_logged_the_wrong_way_round_is_corrected(tmp_path):
    film = footage()
    sensed = film.sensed("rtk")
    sensed.world_from_body = turn(180) @ sensed.world_from_body
    outcome = fly(tmp_path, film, sensed)
    assert outcome.wrong_but_reliable() < RARELY
    assert np.median(outcome.position_errors_m()) < 1.5


def test_silent_odometry_is_flagged_and_then_recovered_from(tmp_path):
    film = footage()
    records = records_of(film, film.sensed("typical"))
    records = [
        r for r in records if not (r[1].endswith("odom") and 2.5 < (r[0] - START_NS) / NS < 4.5)
    ]
    outcome = fly(tmp_path, film, records=records)
    silent = [row for row in outcome.rows("tracks") if 3.2 < float(row["time_s"]) < 3.9]
    assert silent and all("no_navigation" in row["flags"] and not row["east_m"] for row in silent)
    assert outcome.wrong_but_reliable() < RARELY
    assert scores(outcome.compared("objects", 6))["reliable"] > 0.75


def test_navigation_worse_than_declared_widens_the_intervals(tmp_path):
    film = footage(**BRISK)
    outcome = fly(tmp_path, film, film.sensed("poor"), navigation="rtk")
    assert scores(outcome.compared("points"))["half_width"] > 0.035
    assert outcome.wrong_but_reliable() < RARELY


def test_a_result_uses_no_later_image_and_no_navigation_over_a_quarter_second_later(tmp_path):
    film = footage()
    sensed = film.sensed("typical")
    records, end_ns = records_of(film, sensed), sensed.image_stamp_ns(3.0)
    cut = [r for r in records if r[0] <= end_ns + (0 if "camera" in r[1] else NS // 4)]
    whole, part = (
        fly(tmp_path / name, film, records=r).rows("tracks")
        for name, r in (("a", records), ("b", cut))
    )
    assert part[-1]["frame"] == "31"
    assert whole[: len(part)] == part


@pytest.mark.parametrize("latitude, longitude", [(4.2e6, 8.5), (0.0, 0.0), (np.nan, 8.5)])
def test_an_impossible_fix_is_not_used(tmp_path, latitude, longitude):
    film = footage(seconds=3.0)
    records = records_of(film, film.sensed("typical"))
    for fix in on_topic(records, "global"):
        fix.latitude, fix.longitude = latitude, longitude
    rows = fly(tmp_path, film, records=records).rows("tracks")
    assert any(row["east_m"] for row in rows)
    assert not any(row["latitude_deg"] for row in rows)


def test_the_place_on_earth_does_not_depend_on_where_odometry_starts(tmp_path):
    film = footage(seconds=3.0)
    plain = fly(tmp_path / "a", film, film.sensed("rtk"), navigation="rtk")
    records = records_of(film, film.sensed("rtk"))
    for message in on_topic(records, "odom"):
        message.pose.pose.position.x += 30
    moved = fly(tmp_path / "b", film, records=records, navigation="rtk")
    named = [moved.rows(table)[-1] for table in ("tracks", "points", "frames")] + [moved.summary]
    assert {each["height_datum"] for each in named} == {"WGS 84 ellipsoid"}
    rows = [
        [row for row in each.rows("tracks") if row["reliable"] == "true"][-5:]
        for each in (plain, moved)
    ]
    geodetic = np.column_stack(
        [column(rows[1], name) for name in ("latitude_deg", "longitude_deg", "altitude_m")]
    )
    local = np.column_stack([column(rows[0], name) for name in ("east_m", "north_m", "up_m")])
    assert bag.ORIGIN.to_local(geodetic) == pytest.approx(local, abs=0.05)
    assert column(rows[1], "east_m") == pytest.approx(local[:, 0] + 30, abs=0.05)


@pytest.mark.parametrize("flags", GIMBAL_FLAGS)
def test_gimbal_yaw_gives_the_right_bearing(tmp_path, flags):
    """Heading 90 with the gimbal 45 to the right looks along 135, whichever way that is told."""
    film = footage(heading_deg=135.0, manoeuvre="still", terrain="level", seconds=1.0)
    sensed = film.sensed("exact")
    gimbal = gimbal_records(sensed, on_a_gimbal(sensed), flags)
    told = gimbal[0][2].q
    yaw_deg = 135 if flags in (16, 64) else 45
    assert np.degrees(2 * np.arctan(told.z / told.w)) == pytest.approx(yaw_deg, abs=5)
    records = without(records_of(film, sensed), "tf_static") + gimbal
    outcome = fly(tmp_path, film, records=records, ground_up_m=0.0, navigation="rtk")
    assert np.median(outcome.position_errors_m(0)) < 1


def test_a_step_in_a_height_that_never_varied_is_a_reset_and_not_a_slow_source(tmp_path):
    film = footage(terrain="level", down_deg=90.0)
    sensed = film.sensed("exact")
    sensed.position_m[:, 2] = 35 + 3 * (sensed.times_s > 3.5)
    outcome = fly(tmp_path, film, sensed)
    assert outcome.wrong_but_reliable() < RARELY
    assert scores(outcome.compared("points", 4))["reliable"] > 0.8
