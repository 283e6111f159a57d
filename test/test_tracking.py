import cv2
import numpy as np
import pytest
from flights import read_rows
from following import Follower
from scipy.optimize import linear_sum_assignment

from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.geometry.boxes import from_centres, holds, iou
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import world_from_camera
from aerial_track_range.motion.features import warp
from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.noise import random_field
from aerial_track_range.terrain.state import TerrainState, Viewpoint
from aerial_track_range.tracking.orientation import edge_angles
from aerial_track_range.tracking.pairing import best_pairs, near_pairs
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
        ids.append(follower.follow(Frame(index + 1, index * NS // 10, image), seen).ids.tolist())
    assert ids[1:] == [[1]] * 10


@pytest.mark.parametrize("seed", range(4))
def test_features_follow_a_known_warp_through_a_change_of_exposure(seed):
    rng = np.random.default_rng(seed)
    flow, views = FeatureFlow(Settings(feature_side_px=500)), []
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
                flow.track_features(Frame(index, index * NS // 10, image), np.zeros((0, 4))),
            )
        )
    (start, first), (end, last) = views[0], views[-1]
    _, old, new = np.intersect1d(first.ids, last.ids, return_indices=True)
    expected = warp(end @ np.linalg.inv(start), first.pixels[old] - 0.5) + 0.5
    assert len(old) > 300
    assert np.quantile(np.linalg.norm(last.pixels[new] - expected, axis=1), 0.9) < 0.6


def test_features_are_dropped_from_an_object_and_not_renewed_on_it():
    flow, box = FeatureFlow(Settings()), np.array([[200.0, 100, 400, 260]])
    on_it = []
    for index in range(12):
        frame = Frame(index, index * NS // 10, GROUND[:360, 4 * index : 640 + 4 * index])
        pixels = flow.track_features(frame, box[: index > 0]).pixels
        on_it.append(holds(box - (0, 0, 4, 0), pixels).sum())
    assert on_it[0] > 40 and not any(on_it[1:])


@pytest.mark.parametrize("shape", [(1, 1), (9, 700), (40, 40)])
def test_tiny_images_and_a_change_of_size_do_no_harm(shape):
    flow = FeatureFlow(Settings())
    for index, (height, width) in enumerate([(360, 640), shape, shape, (360, 640), (360, 640)]):
        features = flow.track_features(
            Frame(index, index * NS // 10, GROUND[:height, :width]), np.zeros((0, 4))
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


def scattered(rng, count, side_px=1000):
    return from_centres(rng.uniform(0, side_px, (count, 2)), rng.uniform(10, 16, (count, 2)))


def people(boxes):
    return Detections(boxes, np.full(len(boxes), 0.8), np.full(len(boxes), "person"))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [4, 30, 400])
def test_a_swing_of_the_camera_is_found_from_the_boxes_alone(seed, count):
    rng, tracker = np.random.default_rng(seed), Tracker(Settings())
    boxes, shift = scattered(rng, count, 150 * count**0.5), np.zeros(2)
    for index in range(12):
        shift += (index in (5, 8)) * rng.choice((-1, 1), 2) * (60, 25)
        seen = boxes + np.tile(shift, 2) + rng.normal(0, 0.4, boxes.shape)
        tracks = tracker.update(index * NS // 5, people(seen))
    tracks = tracks[~tracks.coasting]
    kept = (tracks.ids <= count) & (iou(tracks.boxes, seen[(tracks.ids - 1) % count]) > 0.5)
    assert kept.sum() >= 0.98 * count


@pytest.mark.parametrize("seed", range(10))
def test_sparse_pairing_equals_the_dense_optimum(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 300, 2)
    ours, theirs = rng.uniform(0, 200, (2, rows)), rng.uniform(0, 200, (2, columns))
    reach, worth = rng.uniform(2, 25, (2, rows)), rng.normal(1, 2, (rows, columns))
    near = (abs(ours[:, :, None] - theirs[:, None]) < reach[:, :, None]).all(axis=0)
    i, j = near_pairs(ours, reach, theirs)
    assert sorted(zip(i, j, strict=True)) == list(zip(*near.nonzero(), strict=True))
    table = worth.clip(0) * near
    best = table[linear_sum_assignment(table, maximize=True)].sum()
    assert worth[best_pairs(i, j, worth[i, j], table.shape)].sum() == pytest.approx(best)


def looking_down(east_m, turn_deg=0):
    view = Viewpoint(np.array([east_m, 0, 50.0]), world_from_camera(90, turn_deg), 1, 0.01, 0.01)
    return TerrainState(camera=Camera.centred(640, 360, 500), viewpoint=view, ground_up_m=0.0)


def box_at(state, place_m):
    pixel = state.camera.pixels(
        (place_m - state.viewpoint.position_m) @ state.viewpoint.world_from_camera
    )
    return from_centres(pixel, np.array([10, 10]))


def test_over_blank_ground_the_pose_gives_the_cameras_motion():
    follower, place_m = Follower(Settings()), np.array([[12.0, 5, 0]])
    for index, state in enumerate(map(looking_down, (0, 0, 0, 6, 6, 0), (0, 0, 0, 0, 25, -10))):
        frame = Frame(index, index * NS // 10, np.full((360, 640, 3), 200, np.uint8))
        seen = people(box_at(state, place_m))
        tracks = follower.follow(frame, seen, state)
        follower.apply_range_feedback(tracks.ids[:0], np.zeros((0, 3)), state)
        assert tracks.ids.tolist() == [1] * (index > 0)
        assert not tracks.coasting.any()


@pytest.mark.parametrize("ranged, last_id", [(True, 1), (False, 2)])
def test_a_ranged_object_on_a_roof_is_found_again_where_its_own_ground_has_gone(ranged, last_id):
    """The aircraft starts to move while the object is hidden, and the roof slides past."""
    follower, place_m = Follower(Settings()), np.array([[6.0, 0, 30]])
    for index in range(36):
        east_m = 0.8 * np.clip(index - 15, 0, 15)
        state, left = looking_down(east_m), round(10 * east_m)
        frame = Frame(index, index * NS // 10, GROUND[:360, left : left + 640])
        seen = people(box_at(state, place_m))[np.array([not 15 <= index < 32])]
        tracks = follower.follow(frame, seen, state)
        sure = tracks.ids[~tracks.coasting & ranged]
        follower.apply_range_feedback(sure, place_m[: len(sure)], state)
    assert tracks.ids.tolist() == [last_id]


def test_track_reads_boxes_steps_over_gaps_and_prints(tmp_path, command):
    frames = [*range(1, 21), *range(23, 31), 10**9, 10**9 + 1]
    rows = [
        f"{n},{x + 2 * (n % 50)},100,{x + 30 + 2 * (n % 50)},120,0.9,Car"
        for n in frames
        for x in (50, 300)
    ]
    (tmp_path / "boxes.csv").write_text("\n".join(["frame,x1,y1,x2,y2,score,class", *rows]))
    done = command(
        "track", tmp_path / "boxes.csv", "--fps", 10, "--out", tmp_path / "out", "--print"
    )
    tracks = read_rows(tmp_path / "out" / "tracks.csv")
    assert {row["track_id"] for row in tracks if int(row["frame"]) <= 30} == {"1", "2"}
    assert [row["track_id"] for row in tracks[-2:]] == ["3", "4"]
    assert (tracks[0]["time_s"], tracks[0]["range_m"], tracks[0]["reliable"]) == (
        "0.100",
        "",
        "false",
    )
    assert done.stdout.startswith("frame 2  0.10 s  id 1  car  score 0.90  box 54,100,84,120")
    assert "--fps" in command("track", "x.csv", "--fps", 0, "--out", tmp_path, status=2).stderr
