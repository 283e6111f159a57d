import numpy as np
import pytest

from aerial_track_range.common.classes import Catalogue
from aerial_track_range.common.clock import NS
from aerial_track_range.ranging.confidence import Confidence, size_evidence
from aerial_track_range.ranging.known_size import BoxObservations
from aerial_track_range.tracking.tracks import Tracks


def evidence(name, side_m, down_deg=45, sigma=0.03, cut_off=False):
    one, depth_m = np.ones(1), 50.0
    extent = np.array([[0.4, 1]]) * side_m / depth_m
    seen = BoxObservations(
        np.array([[0.0, 0, 1]]), extent, one / 1000, np.array([name]), one, one == cut_off, one
    )
    sine = np.sin(np.radians([down_deg]))
    return size_evidence(seen, depth_m * one, sigma * one, sine, Catalogue())[0]


@pytest.mark.parametrize(
    ("name", "side_m", "down_deg"),
    [
        ("person", 1.3, 45),  # standing
        ("person", 0.8, 30),  # sitting, or a small child
        ("person", 0.5, 90),  # head and shoulders
        ("person", 2.1, 90),  # lying, with an arm out
        ("car", 1.8, 5),
        ("car", 5.5, 90),
        ("truck", 18.0, 90),
    ],
)
def test_no_size_that_an_object_can_have_counts_against_it(name, side_m, down_deg):
    assert evidence(name, side_m, down_deg) > -0.2


@pytest.mark.parametrize(
    ("name", "side_m"), [("person", 0.5), ("person", 5), ("car", 1), ("car", 20)]
)
def test_an_impossible_size_counts_against_it_as_far_as_the_range_is_sure(name, side_m):
    assert evidence(name, side_m) < -2
    assert evidence(name, side_m, sigma=1.0) > -0.5


def test_a_cut_box_may_be_small_and_an_unknown_class_any_size():
    assert evidence("car", 0.5, cut_off=True) == 0
    assert np.isnan(evidence("buoy", 100))


def after(seconds, fps=10, score=0.6, size=np.nan, speed_mps=np.nan):
    confidence, one = Confidence(2.0), np.ones(1)
    tracks = Tracks(
        one.astype(int), np.zeros((1, 4)), score * one, np.array(["person"]), one < 0, one
    )
    for index in range(round(seconds * fps) + 1):
        last = confidence.update(round(index / fps * NS), tracks, size * one, speed_mps * one)
    return last[0]


def test_score_time_size_and_motion_each_move_the_confidence_but_frame_rate_does_not():
    plain = after(2)
    assert after(0.1) < plain < after(2, score=0.9)
    assert 0 < after(2, size=-3) < plain < after(2, speed_mps=1.4)
    assert after(2, size=0, speed_mps=0.1) == pytest.approx(plain)
    assert after(2, fps=60) == pytest.approx(plain)


def test_a_track_keeps_its_own_history_through_a_gap():
    def tracks(ids, scores):
        none = np.zeros(len(ids))
        names = np.array(["car"] * len(ids))
        return Tracks(
            np.array(ids), np.zeros((len(ids), 4)), np.array(scores), names, none > 0, none
        )

    confidence = Confidence(2.0)

    def step(time_s, *rows):
        unknown = np.full(len(rows[0]), np.nan)
        return confidence.update(round(time_s * NS), tracks(*rows), unknown, unknown)

    for index in range(10):
        step(index / 10, [1, 2], [0.95, 0.3])
    step(1.5, [2], [0.3])
    weak, strong, new = step(2.0, [2, 1, 3], [0.5, 0.5, 0.5])
    assert strong > 0.9 and strong > new and strong > weak + 0.2
