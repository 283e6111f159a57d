import cv2
import numpy as np
import pytest

from aerial_track_range.detection.detections import Detections
from aerial_track_range.follower import Follower
from aerial_track_range.frame import NS, Frame
from aerial_track_range.motion.features import warp
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.noise import random_field
from aerial_track_range.tracking.orientation import edge_angles
from aerial_track_range.tracking.tracker import Tracker

GROUND = cv2.merge(
    [cv2.convertScaleAbs(random_field(np.random.default_rng(0), 1024, 100, 3), alpha=30, beta=120)]
    * 3
)


def found(*things):
    """Each is a left edge, a score and a class."""
    boxes = np.array([(x, 100, x + 30, 120) for x, _, _ in things], float).reshape(-1, 4)
    return Detections(
        boxes, np.array([t[1] for t in things], float), np.array([t[2] for t in things], str)
    )


def follow(follower, frame, seen):
    return follower.follow(frame, seen, follower.see(frame, seen))


def track(frames, **settings):
    tracker = Tracker(Settings(**settings))
    return [
        tracker.update(index * NS // 10, each, None, (640, 360))
        for index, each in enumerate(frames)
    ]


def test_a_one_frame_false_box_uses_up_no_id():
    cars = [(50, 0.9, "car"), (400, 0.9, "car")]
    tracks = track([found(cars[0]), found(cars[0], (200, 0.9, "car")), found(*cars), found(*cars)])
    assert tracks[-1].ids.tolist() == [1, 2]


def test_a_weak_detection_continues_a_track_but_starts_none():
    tracks = track(
        [found((50 + 4 * i, 0.9 if i < 3 else 0.2, "car"), (400, 0.2, "car")) for i in range(12)]
    )
    assert tracks[-1].ids.tolist() == [1]
    assert not tracks[-1].coasting[0]
    assert tracks[-1].boxes[0, 0] == pytest.approx(94, abs=0.5)


@pytest.mark.parametrize("gap, same", [(10, True), (30, False)])
def test_an_unseen_object_coasts_briefly_and_keeps_its_id_for_a_while(gap, same):
    frames = [
        found() if 8 <= i < 8 + gap else found((50 + 5 * i, 0.9, "car")) for i in range(gap + 12)
    ]
    tracks = track(frames)
    assert tracks[10].coasting.tolist() == [True]
    assert tracks[10].boxes[0, 0] == pytest.approx(100, abs=2)
    assert not len(tracks[15])
    assert tracks[-1].ids.tolist() == [1 if same else 2]


def test_crossing_objects_keep_their_ids():
    tracks = track([found((100 + 8 * i, 0.9, "car"), (265 - 8 * i, 0.9, "car")) for i in range(20)])
    assert tracks[-1].boxes[:, 0] == pytest.approx([252, 113], abs=1)


def test_the_class_is_voted_and_a_person_never_becomes_a_car():
    names = ["car", "car", "van", "car", "truck", "person", "person"]
    tracks = track([found((50, 0.9, name)) for name in names])
    assert list(zip(tracks[-1].ids, tracks[-1].classes, strict=True)) == [(1, "car"), (2, "person")]


def test_a_small_person_keeps_their_id_through_a_fast_pan_and_blank_frames():
    follower, ids = Follower(Settings()), []
    for index, pan in enumerate([0, 0, 0, 60, 120, 180, 120, None, None, 120, 120]):
        image = (
            np.full((360, 640, 3), 90, np.uint8) if pan is None else GROUND[:360, pan : pan + 640]
        )
        box = np.array([[400 - (pan or 0), 200, 405 - (pan or 0), 212]], float)
        seen = Detections(box, np.array([0.8]), np.array(["person"]))[np.array([pan is not None])]
        ids.append(follow(follower, Frame(index + 1, index * NS // 10, image), seen).ids.tolist())
    assert ids[1:] == [[1]] * 10


@pytest.mark.parametrize("seed", range(4))
def test_features_follow_a_known_warp_through_a_change_of_exposure(seed):
    rng = np.random.default_rng(seed)
    follower, views = Follower(Settings(feature_side_px=500)), []
    turn, zoom, shift = rng.normal(0, 1.5), rng.normal(0, 0.015), rng.normal(0, 8, 2)
    for index in range(8):
        affine = cv2.getRotationMatrix2D((512, 512), turn * index, 1 + zoom * index)
        affine[:, 2] += shift * index - 200
        image = cv2.convertScaleAbs(
            cv2.warpAffine(GROUND, affine, (640, 480)), alpha=1 - 0.05 * index
        )
        views.append(
            (
                np.vstack([affine, (0, 0, 1)]),
                follower.see(Frame(index, index * NS // 10, image), Detections.none()),
            )
        )
    (start, first), (end, last) = views[0], views[-1]
    _, old, new = np.intersect1d(first.ids, last.ids, return_indices=True)
    expected = warp(end @ np.linalg.inv(start), first.pixels[old] - 0.5) + 0.5
    assert len(old) > 300
    assert np.quantile(np.linalg.norm(last.pixels[new] - expected, axis=1), 0.9) < 0.6


@pytest.mark.parametrize("shape", [(1, 1), (9, 700), (40, 40)])
def test_tiny_images_and_a_change_of_size_do_no_harm(shape):
    follower = Follower(Settings())
    for index, (height, width) in enumerate([(360, 640), shape, shape, (360, 640), (360, 640)]):
        features = follower.see(
            Frame(index, index * NS // 10, GROUND[:height, :width]), Detections.none()
        )
    assert features.now_from_before == pytest.approx(np.eye(3), abs=0.05)


@pytest.mark.parametrize("degrees", range(0, 180, 25))
def test_a_vehicles_direction_comes_from_its_crop(degrees):
    corners = cv2.boxPoints(((300, 200), (70, 28), degrees))
    image = cv2.fillPoly(
        GROUND.copy(), [corners.round().astype(np.int32)], (30, 30, 220), cv2.LINE_AA
    )
    (angle,) = edge_angles(image, np.r_[corners.min(axis=0), corners.max(axis=0)][None])
    assert abs(np.sin(angle - np.radians(degrees))) < 0.1
