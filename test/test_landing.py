"""The landing watch, on descents over a made-up picture."""

from dataclasses import replace
from functools import cache

import av
import cv2
import numpy as np
import pytest
from flights import column, footage, read_rows

from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE
from aerial_track_range.detection.detections import Detections
from aerial_track_range.estimation.video_mapper import VideoMapper
from aerial_track_range.frame import Frame
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.landing.registration import register
from aerial_track_range.landing_watch import LandingWatch
from aerial_track_range.motion.features import warp
from aerial_track_range.navigation.readings import Sensors
from aerial_track_range.readers.bag import Bag
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.descent import FPS, descend, in_middle_half
from aerial_track_range.simulation.noise import random_field
from aerial_track_range.terrain.state import Landmarks, TerrainState, Viewpoint

PAD = np.array([600.0, 560.0])


@cache
def picture(marker=None):
    rng = np.random.default_rng(0)
    grain = random_field(rng, 1200, 80, 3) * 11
    ground = np.dstack([grain + random_field(rng, 1200, 200, 30) * 6 + n for n in (80, 125, 105)])
    ground = ground.clip(0, 255).astype(np.uint8)
    if marker is not None:
        draw = getattr(cv2.aruco, "generateImageMarker", None) or cv2.aruco.drawMarker
        ground[510:610, 550:650] = 230
        ground[520:600, 560:640] = draw(cv2.aruco.getPredefinedDictionary(marker), 7, 80)[..., None]
    return ground


@cache
def shots(seed=0, walker=False, marker=None, frames=70):
    return list(descend(picture(marker), seed, frames, walker))


def watched(frames, found=None, **settings):
    watch = LandingWatch(Settings(features=64, feature_side_px=64, **settings))
    return [watch.process(frame, found or Detections.none()) for frame in frames]


def zones(results):
    return [result.verdict.zone for result in results]


def frames_of(descent):
    return [shot.frame for shot in descent]


@pytest.mark.parametrize("seed", range(8))
def test_the_views_motion_is_found_through_a_large_shift_turn_and_zoom(seed):
    rng, grey = np.random.default_rng(seed), picture()[..., 1].astype(np.float32)
    truth = cv2.getRotationMatrix2D((160, 90), rng.uniform(-3, 3), rng.uniform(0.96, 1.05))
    truth[:, 2] += rng.uniform(-25, 25, 2)
    start = np.array([[1, 0, -400], [0, 1, -400], [0, 0, 1.0]])
    before, now = (
        cv2.warpAffine(grey, each @ start, (320, 180)) for each in (np.eye(3)[:2], truth)
    )
    middle = np.array([160, 90])
    found = register(before, 0.6 * now + 10, np.eye(3))
    assert warp(found, middle) == pytest.approx(truth @ (*middle, 1), abs=0.08)
    assert register(before, grey[900:1080, 800:1120], np.eye(3)) is None


@pytest.mark.parametrize("seed", range(2))
def test_an_empty_descent_is_unknown_and_then_clear(seed):
    results = watched(frames_of(shots(seed)))
    errors = [
        np.linalg.norm(r.shift_px - s.shift_px) for r, s in zip(results, shots(seed), strict=True)
    ]
    assert np.isnan(errors[0]) and np.mean(errors[1:]) < 0.1
    assert {result.verdict.reasons for result in results[:6]} == {("warm_up",)}
    assert zones(results[FPS:]).count("clear") >= 0.95 * len(results[FPS:])


@pytest.mark.parametrize("seed", range(2))
def test_someone_who_walks_in_blocks_the_zone_and_is_not_learned_while_standing(seed):
    descent = shots(seed, True, frames=110)
    results = watched(frames_of(descent))
    first = next(index for index, shot in enumerate(descent) if in_middle_half(shot.person))
    assert set(zones(results[first + 2 :])) == {"blocked"}
    assert "motion" in results[first + 2].verdict.reasons
    assert results[-1].verdict.reasons == ("anomaly",) and results[-1].verdict.moving_px == 0


def test_the_zone_clears_when_they_have_left():
    frames = frames_of(shots(0, True, frames=110)[:85] + shots(0, frames=110)[85:])
    assert zones(watched(frames))[84::25] == ["blocked", "clear"]


@pytest.mark.parametrize("reason", ["dark", "blank", "unmatched", "stale"])
def test_without_evidence_the_zone_is_unknown_and_what_came_meanwhile_is_seen(reason):
    frames, rng = frames_of(shots()[:20] + shots(0, True)[20:]), np.random.default_rng(0)
    image = {
        "dark": rng.integers(0, 12, (360, 640, 3), np.uint8),
        "blank": np.full((360, 640, 3), 200, np.uint8),
        "unmatched": rng.integers(0, 255, (360, 640, 3), np.uint8),
        "stale": frames[19].image,
    }[reason]
    frames[20:32] = [replace(frame, source=image) for frame in frames[20:32]]
    results = watched(frames)
    assert (results[19].verdict.zone, results[31].verdict.reasons) == ("clear", (reason,))
    assert set(zones(results[50:])) == {"blocked"}


def test_a_gap_is_stale_and_a_block_is_not_forgotten_with_the_ground():
    assert watched(frames_of(shots()[:20] + shots()[29:30]))[-1].verdict.reasons == ("stale",)
    frames = frames_of(shots(0, True, frames=110))
    frames[55:] = [replace(frame, source=frame.image[::-1].copy()) for frame in frames[55:]]
    results = watched(frames)
    assert "clear" not in zones(results[50:])
    assert results[-1].verdict.reasons == ("ground_forgotten",)


def test_a_clock_that_jumps_back_does_not_clear_a_blocked_zone():
    frames = frames_of(shots(walker=True))
    blocked = zones(watched(frames)).index("blocked")
    later = [replace(each, stamp_ns=each.stamp_ns + 10 * NS) for each in frames[: blocked + 1]]
    again = [replace(each, stamp_ns=each.stamp_ns + 1) for each in frames_of(shots())[:30]]
    assert "clear" in zones(watched(again))
    assert "clear" not in zones(watched(later + again))[blocked:]


def test_a_detected_person_blocks_only_the_zone_that_they_are_in():
    frames = [replace(shots()[0].frame, stamp_ns=n * NS // 30) for n in range(4)]
    person = Detections(np.array([[300.0, 150, 315, 180]]), np.array([0.8]), np.array(["person"]))
    assert watched(frames, person)[-1].verdict.reasons == ("person",)
    assert watched(frames, person, landing_zone_px=[10, 10, 200, 200])[-1].verdict.zone == "unknown"
    assert "no_scale" in watched(frames, landing_zone_m=3)[-1].verdict.reasons


@pytest.mark.parametrize(
    "family, marker", [("aruco_4x4", "DICT_4X4_50"), ("apriltag_36h11", "DICT_APRILTAG_36h11")]
)
def test_a_marker_gives_the_pad_and_the_scale_of_a_zone_in_metres(family, marker):
    descent, sensors = (
        shots(1, False, getattr(cv2.aruco, marker), 25),
        Sensors(Camera.centred(640, 360, 500)),
    )
    frames = [replace(shot.frame, sensors=sensors) for shot in descent]
    last = watched(frames, pad_marker=family, pad_marker_m=0.8, landing_zone_m=1.0)[-1]
    view = descent[-1].image_from_picture
    assert last.pad.pixel == pytest.approx(warp(view, PAD - 0.5) + 0.5, abs=1)
    assert last.zone[2] - last.zone[0] == pytest.approx(100 * np.hypot(*view[0, :2]), rel=0.04)
    assert (last.pad.moving, last.verdict.zone, last.target) == (False, "clear", None)
    assert watched(frames[:2], pad_marker=family, pad_marker_id=8)[-1].pad is None
    wide = watched(frames, pad_marker=family, pad_marker_m=0.8, landing_zone_m=9.0)[-1]
    assert wide.verdict.reasons == ("zone_out_of_view",)


def test_a_zone_in_metres_keeps_its_size_when_the_lens_is_corrected(monkeypatch):
    guessed, true = (Camera.spanning(640, 360, degrees) for degrees in (70, 55))
    view = Viewpoint(np.array([0, 0, 20.0]), np.diag([1.0, -1, -1]), 0.1, 0.002, 0.002)
    ground_m = np.random.default_rng(0).uniform(-1, 1, (300, 3)) * (10, 6, 0)
    landmarks = Landmarks(ground_m, np.full(300, 0.003), np.ones(300, bool))
    lens = Lens(np.log(true.fx / guessed.fx))
    state = TerrainState(NONE, guessed, view, lens, landmarks, scale_sigma=0.005)
    monkeypatch.setattr(VideoMapper, "update", lambda *_: state)
    (result,) = watched([shots()[0].frame], landing_zone_m=5.0)
    assert (result.zone[2:] - result.zone[:2]) * 20 / true.fx == pytest.approx([5, 5], rel=0.01)


@pytest.mark.parametrize("speed_px", [0, 2])
def test_a_pad_that_is_pointed_to_is_followed_and_its_motion_told(speed_px):
    watch, deck = LandingWatch(Settings()), picture(cv2.aruco.DICT_4X4_50)[525:595, 565:635]
    for index, shot in enumerate(shots()[:25]):
        image, centre = shot.frame.image.copy(), PAD + np.array([speed_px * index, 0])
        view = shot.image_from_picture @ np.array(
            [[1, 0, centre[0] - 35], [0, 1, centre[1] - 35], [0, 0, 1]]
        )
        cv2.warpPerspective(deck, view, (640, 360), image, borderMode=cv2.BORDER_TRANSPARENT)
        pixel = warp(shot.image_from_picture, centre - 0.5) + 0.5
        frame = Frame(index + 1, shot.frame.stamp_ns, image)
        pad = watch.process(frame, Detections.none(), None if index else pixel).pad
    assert pad.pixel == pytest.approx(pixel, abs=3)
    assert pad.moving == bool(speed_px)


@pytest.mark.parametrize("terrain, steep", [("level", False), ("slope", True)])
def test_the_terrains_slope_blocks_the_zone(tmp_path, terrain, steep):
    film = footage(
        terrain=terrain, down_deg=85.0, height_m=20.0, speed_mps=3.0, seconds=4.0, objects=1
    )
    film.write(tmp_path, "typical")
    watch = LandingWatch(Settings())
    *_, last = (
        watch.process(f, Detections.none()) for f in Bag(tmp_path / "bag", Settings(), {}).frames()
    )
    assert last.relief.slope_deg == pytest.approx(25 * steep, abs=5)
    assert ("slope" in last.verdict.reasons) == steep


def test_the_command_writes_the_table_and_draws_the_verdict(tmp_path, command):
    with av.open(str(tmp_path / "descent.mp4"), "w") as video:
        stream = video.add_stream(
            "h264", FPS, {"crf": "20", "preset": "veryfast"}, width=640, height=360
        )
        for shot in shots(0, True):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(shot.frame.image, "bgr24")))
        video.mux(stream.encode(None))
    command("landing", tmp_path / "descent.mp4", "--out", tmp_path / "out", "--pad", "1,320,180")
    rows = read_rows(tmp_path / "out" / "landing.csv")
    assert list(dict.fromkeys(row["zone"] for row in rows)) == ["unknown", "clear", "blocked"]
    assert (rows[0]["shift_x_px"], rows[0]["anomaly"], rows[-1]["pad_forward_m"]) == ("", "", "")
    truth = [shot.shift_px[0] for shot in shots(0, True)]
    assert np.nanmean(abs(column(rows, "shift_x_px") - truth)) < 0.1
    with av.open(str(tmp_path / "out" / "annotated.mp4")) as video:
        pictures = [each.to_ndarray(format="bgr24").astype(int) for each in video.decode(video=0)]
    for index, colour in ((17, (90, 220, 70)), (-1, (70, 70, 255))):
        assert abs(pictures[index][270, 200:440].mean(axis=0) - colour).max() < 60
    refused = command(
        "landing", tmp_path / "descent.mp4", "--out", tmp_path, "--zone", "1,2", status=2
    )
    assert "X1,Y1,X2,Y2" in refused.stderr
