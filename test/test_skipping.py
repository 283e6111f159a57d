"""Frames that are not searched are answered as well as those that are."""

from itertools import pairwise

import numpy as np
import pytest
from cards import card
from flights import Outcome, boxes_of, column, footage

import aerial_track_range
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.schedule import Action, Cadence, Schedule
from aerial_track_range.evaluation.comparison import compare_objects
from aerial_track_range.evaluation.scores import scores, warmed_up
from aerial_track_range.frame import Frame
from aerial_track_range.geometry.boxes import iou
from aerial_track_range.readers.formats.tables import read_table
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings


@pytest.mark.parametrize("fps", [5, 10, 12, 15, 20, 23.976, 25, 29.97, 30, 50, 60, 120])
def test_a_new_object_has_two_sightings_within_a_fifth_of_a_second(fps):
    cadence = Cadence(Settings().search_gap_s)
    searched = [n for n in range(200) if cadence.due(round(n * NS / fps))]
    worst = max(second - missed - 1 for missed, second in zip(searched, searched[2:], strict=False))
    assert worst / fps <= 0.2005
    assert len(searched) <= 2 + 200 * 12 / fps


def test_time_that_starts_again_is_searched_as_the_first_time():
    schedule = Schedule(0.1)
    frames = [Frame(n, 10 * NS + n * NS // 30, None) for n in range(61)]
    first, second = ([*map(schedule.next, frames)] for _ in range(2))
    assert second == [first[0] | Action.RESET, *first[1:]]
    assert schedule.next(frames[-5]) is Action.DROP


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    film = footage(fps=30.0, seconds=3.5, height_m=20.0, objects=12)
    return card(tmp_path_factory.mktemp("card"), film)


def ran(video, name, **settings):
    out = video.parent / name
    aerial_track_range.run(video, out, video=False, **settings)
    truth = read_table(video.with_name("true_objects.csv"), ("frame",))
    return Outcome(video.parent, out, None), warmed_up(compare_objects(out, truth), 1.5)


@pytest.fixture(scope="module")
def every_frame(video):
    return ran(video, "every", search_every_s=0)


@pytest.mark.parametrize(("preset", "most_searched"), [("accurate", 37), ("realtime", 20)])
def test_carried_frames_keep_boxes_ranges_and_intervals(video, every_frame, preset, most_searched):
    (outcome, compared), (full, best) = ran(video, preset, preset=preset), every_frame
    assert outcome.summary["searched"] <= most_searched < full.summary["searched"] == 105
    assert column(outcome.rows("frames"), "frame").tolist() == list(range(1, 106))
    assert compared.found.mean() > best.found.mean() - 0.08 > 0.6
    found, wanted = scores(compared[compared.found]), scores(best[best.found])
    assert found["median_error"] < 1.5 * wanted["median_error"] + 0.003
    assert found["coverage"] > 0.85 and found["wrong_among_reliable"] < 0.01

    real, ours = zip(*outcome.matched(), strict=True)
    fits, frames = iou(boxes_of(real), boxes_of(ours)), column(ours, "frame")
    by_frame = [fits[frames == number].mean() for number in range(15, 105)]
    assert min(by_frame) > np.median(by_frame) - 0.15
    steps_m = np.diff(column(outcome.rows("frames"), "north_m")[45:])
    assert np.median(steps_m) == pytest.approx(7 * np.cos(np.radians(30)) / 30, rel=0.15)


def test_frames_that_are_not_decoded_keep_their_numbers_and_times(video):
    whole, hasty = Video(video, Settings()), Video(video, Settings())
    hasty.decodes_all = False
    pairs = list(zip(whole.frames(), hasty.frames(), strict=True))
    assert all((a.number, a.stamp_ns) == (b.number, b.stamp_ns) for a, b in pairs)
    assert all(np.array_equal(a.image, b.image) for a, b in pairs if b.decoded)
    assert 20 < sum(not b.decoded for _, b in pairs) < 70
    assert all(a.stamp_ns < b.stamp_ns for (a, _), (b, _) in pairwise(pairs))
