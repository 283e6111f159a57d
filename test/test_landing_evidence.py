"""A zone is clear only on evidence. Unless a test gives boxes, the detector has found nothing."""

from functools import cache

import av
import cv2
import numpy as np
import pytest
from flights import read_rows

from aerial_track_range.common.clock import NS
from aerial_track_range.frame import Frame
from aerial_track_range.landing.contrast import contrast_scores
from aerial_track_range.landing.markings import Marking, aligned
from aerial_track_range.landing.parallax import Height, Parallax
from aerial_track_range.landing.shapes import marker_cells
from aerial_track_range.landing.visibility import Liveness
from aerial_track_range.landing.window import Window
from aerial_track_range.landing.zone_watch import Scene, ZoneWatch
from aerial_track_range.readers.resources import open_ranger
from aerial_track_range.settings import Settings
from aerial_track_range.simulation import props
from aerial_track_range.simulation.landing_site import OBSTACLES, Descent, Site
from aerial_track_range.simulation.noise import random_field
from aerial_track_range.simulation.view_faults import FAULTS, encode, spoiled
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks

FPS, MIDDLE = 10, np.array([320, 180])
LAWN, TARMAC, WHITE, GREY = (70, 135, 110), (115, 115, 115), (235, 235, 235), (100, 100, 100)


@cache
def ground(colour=LAWN, grain=8):
    field = random_field(np.random.default_rng(0), 640, 40, 2) * grain
    return (field[..., None] + colour).clip(0, 255).astype(np.uint8)


def plan(colour=LAWN, grain=8):
    """The ground as the first frame sees it, to be drawn on."""
    return ground(colour, grain)[:360].copy()


def view(index, growth=0.015):
    matrix = cv2.getRotationMatrix2D((319.5, 179.5), 0.3 * index, np.exp(growth * index))
    matrix[:, 2] += 0.3 * index
    return matrix


def flown(plans, growth=0.015):
    """A flat descent, with a plan of the ground for each frame."""
    rng = np.random.default_rng(1)
    for index, each in enumerate(plans):
        image = cv2.warpAffine(each, view(index, growth), (640, 360), None, 2, cv2.BORDER_REFLECT)
        yield cv2.add(image, rng.integers(0, 4, image.shape, np.uint8))


def track(index, box, name):
    corners = np.reshape(box, (2, 2)) @ view(index)[:, :2].T + view(index)[:, 2]
    return Tracks(*map(np.array, ([1], [corners.ravel()], [0.9], [name], [False], [np.nan])))


def verdicts(images, tracks=lambda _: Tracks.none(), pad_at=None):
    watch, said = ZoneWatch(Settings(), open_ranger(Settings())), []
    for index, image in enumerate(images):
        frame = Frame(index + 1, index * NS // FPS, image)
        scene = Scene(frame.stamp_ns, tracks(index), TerrainState())
        said.append(watch.process(frame, scene, None if index else pad_at).verdict)
    return said


def zones(images, *arguments, **named):
    return [each.zone for each in verdicts(images, *arguments, **named)]


def through_h264(images, folder):
    encode(images, folder / "descent.mp4", FPS)
    with av.open(str(folder / "descent.mp4")) as video:
        return [each.to_ndarray(format="bgr24") for each in video.decode(video=0)]


def filmed(site):
    return list(Descent(site, ground()).shots())


def helipad():
    image = cv2.circle(plan(), MIDDLE, 70, GREY, -1, cv2.LINE_AA)
    for x1, y1, x2, y2 in ((-25, -35, -14, 35), (14, -35, 25, 35), (-25, -5, 25, 5)):
        cv2.rectangle(image, MIDDLE + np.array([x1, y1]), MIDDLE + np.array([x2, y2]), WHITE, -1)
    return image


def with_square(image, x, y, side, colour):
    return cv2.rectangle(image.copy(), (x, y), (x + side - 1, y + side - 1), colour, -1)


def shaded(image, centre, radius):
    disc = cv2.circle(np.zeros(image.shape[:2], np.float32), centre, round(radius), 1.0, -1)
    return (image * (1 - 0.5 * cv2.GaussianBlur(disc, (0, 0), 1.5))[..., None]).astype(np.uint8)


@pytest.mark.parametrize("arrives", [False, True])
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_no_frame_is_clear_with_an_obstacle_in_the_zone(obstacle, arrives, tmp_path):
    seed = OBSTACLES.index(obstacle)
    site = Site(seed, obstacle, arrives, pad="h_ring" * (seed % 2), seconds=1.2 + 1.8 * arrives)
    shots = filmed(site)
    said = np.array(zones(through_h264((shot.frame.image for shot in shots), tmp_path)))
    there = np.array([shot.across_px >= 8 for shot in shots])
    assert there[-5:].all() and "clear" not in said[there]
    assert ("clear" in said) == arrives


@pytest.mark.parametrize("colour", [(40, 40, 40), (60, 90, 150), (170, 170, 170)])
@pytest.mark.parametrize("x", [200, 360, 343, 297], ids=["lawn", "pad", "paint's edge", "paint"])
def test_a_box_of_8_px_is_never_clear_on_a_pad_or_beside_it(x, colour):
    image = with_square(helipad(), x, 155, 8, colour)
    assert "clear" not in zones(flown([image] * 9, growth=0.002))


def test_a_smooth_box_of_nearly_the_lawns_colour_is_not_clear():
    image = with_square(plan(), 330, 170, 16, np.add(LAWN, (20, 10, 0)).tolist())
    assert "clear" not in zones(flown([image] * 9))


def test_ground_so_mottled_that_it_could_hide_someone_is_not_clear():
    assert "clear" not in zones(flown([plan(grain=32)] * 9))


def test_a_roof_is_not_ground_when_its_edges_have_left_the_view():
    image = plan()
    image[110:250, 200:440] = ground((160, 150, 140))[:140, :240]
    assert "clear" not in zones(flown([image] * 30, growth=0.035))


@pytest.mark.parametrize("first", [0, 8])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_view_that_is_frozen_or_hidden_is_unknown_within_0_6_s(fault, first, tmp_path):
    said = zones(through_h264(spoiled(flown([plan()] * 17), fault, first, 0), tmp_path))
    assert set(said[first + 5 :]) == {"unknown"}
    assert ("clear" in said) == bool(first)


@pytest.mark.parametrize("pad", props.PADS)
def test_an_empty_pad_is_clear(pad, tmp_path):
    images = (shot.frame.image for shot in filmed(Site(3, pad=pad, seconds=1.6)))
    assert set(zones(through_h264(images, tmp_path))[6:]) == {"clear"}


def test_an_h_in_another_hand_is_known_too():
    image = cv2.rectangle(plan(), (260, 120), (380, 240), GREY, -1)
    for start, end in (
        ((300, 150), (300, 210)),
        ((340, 150), (340, 210)),
        ((300, 177), (340, 177)),
    ):
        cv2.line(image, start, end, WHITE, 9, cv2.LINE_AA)
    assert set(zones(flown([image] * 12))[6:]) == {"clear"}


@pytest.mark.parametrize(
    "box, name, zone",
    [
        ((295, 145, 345, 215), "car", "clear"),
        ((295, 145, 345, 215), "person", "clear"),
        ((355, 170, 370, 195), "person", "blocked"),
    ],
)
def test_a_detection_of_the_h_does_not_block_but_one_of_a_person_on_the_pad_does(box, name, zone):
    assert zones(flown([helipad()] * 9), lambda index: track(index, box, name))[-1] == zone


@pytest.mark.parametrize("thing", ["barrel", "tyre", "trampoline", "crate"])
def test_a_regular_shape_alone_is_no_marking(thing):
    image = plan()
    if thing == "crate":
        image = with_square(with_square(image, 290, 150, 60, (30, 30, 30)), 300, 160, 40, WHITE)
    else:
        cv2.circle(image, MIDDLE, 30, (35, 35, 35), 16 if thing == "tyre" else -1)
    if thing == "trampoline":
        cv2.circle(image, MIDDLE, 32, (200, 90, 30), 5)
    assert "clear" not in zones(flown([image] * 9))


def test_a_pad_that_is_pointed_to_is_explained_but_not_what_lies_on_it():
    mat = with_square(plan(), 300, 160, 40, (40, 90, 220))
    assert zones(flown([mat] * 9))[-1] == "unknown"
    assert zones(flown([mat] * 9), pad_at=MIDDLE)[-1] == "clear"
    assert "clear" not in zones(flown([with_square(mat, 314, 174, 12, GREY)] * 9), pad_at=MIDDLE)
    arriving = [with_square(plan(), 260 + 4 * min(n, 12), 168, 24, GREY) for n in range(24)]
    assert "clear" not in zones(flown(arriving), pad_at=MIDDLE)


@pytest.mark.parametrize("site", [{"own_shadow": True}, {"downwash": True}])
def test_the_aircrafts_shadow_and_its_downwash_leave_the_zone_clear(site, tmp_path):
    images = (shot.frame.image for shot in filmed(Site(4, seconds=2.5, **site)))
    assert zones(through_h264(images, tmp_path))[FPS:].count("clear") >= 0.85 * 15


@pytest.mark.parametrize("speed_px", [0, 3, -2, -3, -5])
def test_someone_who_looks_like_a_shadow_is_not_taken_for_it(speed_px):
    plans = (shaded(plan(TARMAC), (360 + speed_px * min(n, 8), 190), 9) for n in range(18))
    assert "clear" not in zones(flown(plans))


def test_the_shadow_does_not_excuse_a_dark_box_that_it_passes_over():
    def descent(plan):
        return (shaded(each, (420, 180), 12 + n / 4) for n, each in enumerate(flown([plan] * 36)))

    assert zones(descent(plan(TARMAC)))[-1] == "clear"
    assert "clear" not in zones(descent(with_square(plan(TARMAC), 386, 182, 8, (60, 60, 60))))


def test_a_person_who_is_lost_by_the_detector_blocks_until_seen_to_leave():
    """They have the colours and the grain of the lawn, so nothing but the memory holds them."""
    hidden, box = plan(), (300, 160, 320, 190)
    hidden[160:190, 300:320] = ground()[500:530, 100:120]

    def tracks(index):
        return track(index, box, "person") if index < 4 else Tracks.none()

    said = verdicts(flown([hidden] * 16 + [plan()] * 12), tracks)
    assert {each.reasons for each in said[1:16]} == {("person",)}
    assert said[-1].zone == "clear"


def test_the_place_of_a_box_that_was_there_from_the_start_clears_when_it_has_gone():
    said = zones(flown([with_square(plan(), 300, 160, 24, WHITE)] * 10 + [plan()] * 10))
    assert "clear" not in said[:12] and said[-1] == "clear"


def test_late_tracks_are_moved_with_the_ground_and_none_at_all_are_no_evidence():
    watch, said = ZoneWatch(Settings(), open_ranger(Settings())), []
    scene = Scene(0, Tracks.none(), TerrainState())
    for index, image in enumerate(flown([plan()] * 16)):
        if index == 14:
            scene = Scene(NS, track(10, (400, 170, 410, 190), "person"), TerrainState())
        said.append(watch.process(Frame(index + 1, index * NS // FPS, image), scene))
    assert [said[n].verdict.reasons for n in (8, 9, 15)] == [(), ("no_tracks",), ("person",)]
    true = track(15, (400, 170, 410, 190), "person").boxes[0]
    assert said[15].findings.objects[0].box == pytest.approx(true, abs=1)


@pytest.mark.parametrize(
    "height_m, beside_m, sideways_px, flat",
    [(0, 0, 120, True), (0.2, 0, 120, False), (0, 0.4, 120, False), (0, 0, 10, False)],
)
def test_parallax_shows_a_patch_flat_only_if_it_and_its_surround_are(
    height_m, beside_m, sideways_px, flat
):
    """The camera is 6 m up and moves sideways. Beside the patch is something of lawn's colours."""

    def window(shift_px):
        image = np.roll(plan(), -shift_px, axis=1).astype(np.float32)
        for x, metres, look in ((380, height_m, np.full((24, 24, 3), 40)), (404, beside_m, None)):
            layer = np.ones((24, 24, 4), np.float32)
            layer[..., :3] = ground()[500:524, :24] if look is None else look
            move = np.array([[1, 0, x - shift_px * 6 / (6 - metres)], [0, 1, 168]])
            layer = cv2.warpAffine(layer, move, (640, 360))
            image = image * (1 - layer[..., 3:]) + layer[..., :3]
        return Window.cut(image.astype(np.uint8), np.array([100.0, 90, 540, 270]), np.nan)

    parallax, now = Parallax(), window(sideways_px)
    parallax.remember(window(0), MIDDLE, 457)
    parallax.compensate_camera_motion(np.array([[1.0, 0, -sideways_px], [0, 1, 0], [0, 0, 1]]))
    patch = now.luma < 60
    assert parallax.flat(now, patch, Height(6, MIDDLE))[patch].all() == flat


@pytest.mark.parametrize(
    "name, first, last, zone",
    [
        ("person_seen_then_lost", 2, 50, {"blocked"}),
        ("person_lying_in_scrub", 0, 50, {"blocked", "unknown"}),
        ("box_from_the_start", 0, 50, {"blocked", "unknown"}),
        ("frozen", 26, 120, {"unknown"}),
        ("zone_burnt_white", 0, 50, {"unknown"}),
        ("empty_own_shadow", 45, 50, {"clear"}),
    ],
)
def test_recorded_cases_with_the_bundled_detector(
    real_data, command, tmp_path, name, first, last, zone
):
    video = real_data / "cases" / "landing" / f"{name}.mp4"
    command("landing", video, "--out", tmp_path, "--no-video")
    assert {row["zone"] for row in read_rows(tmp_path / "landing.csv")[first:last]} <= zone


def test_a_bias_in_the_measured_motion_never_revives_a_frozen_view():
    liveness, drift = Liveness(), np.array([[1, 0, 0.02], [0, 1, 0], [0, 0, 1]])
    for stamp_ns in range(NS // 10, 60 * NS, NS // 10):
        liveness.update(stamp_ns, drift, (640, 360))
        assert liveness.frozen(stamp_ns) == (stamp_ns > 0.4 * NS)
    liveness.update(60 * NS, np.linalg.matrix_power(drift, 50), (640, 360))
    assert not liveness.frozen(60 * NS)


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize("seed", range(2))
def test_open_water_is_never_clear(seed, fps):
    watch = ZoneWatch(Settings(), open_ranger(Settings()))
    for shot in filmed(Site(seed, water=True, fps=fps, seconds=1.2)):
        verdict = watch.process(
            shot.frame, Scene(shot.frame.stamp_ns, Tracks.none(), TerrainState())
        ).verdict
        assert verdict.zone != "clear"
    assert verdict.reasons == ("flowing",)


@pytest.mark.parametrize("seed", [1, 4])
def test_someone_in_dark_clothes_who_keeps_their_place_in_the_image_is_no_shadow(seed):
    site = Site(seed, "upright", camouflaged=True, follows=True, seconds=2.0)
    assert "clear" not in zones(shot.frame.image for shot in filmed(site))


def test_a_smooth_box_of_the_very_colour_of_coarse_grass_is_not_clear():
    grass = cv2.add(
        plan(), np.random.default_rng(0).integers(0, 60, (360, 640, 1), np.uint8).repeat(3, 2)
    )
    box = with_square(grass, 330, 170, 18, grass[170:188, 330:348].mean(axis=(0, 1)).tolist())
    assert zones(flown([grass] * 9))[-1] == "clear"
    assert "clear" not in zones(flown([box] * 9))


@pytest.mark.parametrize(
    "metres_per_px, body, salient",
    [(np.nan, 0, True), (0.04, 0, True), (0.015, 0, False), (0.015, 14, True)],
)
def test_a_speck_is_harmless_only_if_its_size_is_known_and_it_is_not_a_hat(
    metres_per_px, body, salient
):
    image = with_square(plan(TARMAC, 2), 310, 170, 30, np.add(TARMAC, body).tolist())
    window = Window.cut(
        with_square(image, 320, 180, 10, WHITE), np.array([160.0, 90, 480, 270]), metres_per_px
    )
    scores = contrast_scores(window.cells, window.none(), window.none(), window.speck_cells)
    assert (scores > 1).any() == salient


def test_every_marker_of_the_smallest_aruco_family_is_known():
    draw = getattr(cv2.aruco, "generateImageMarker", None) or cv2.aruco.drawMarker
    corners = np.array([[0, 0], [60, 0], [60, 60], [0, 60]]) + 9.5
    for index in range(50):
        marker = np.pad(
            draw(cv2.aruco.getPredefinedDictionary(0), index, 60), 10, constant_values=255
        )
        assert marker_cells(np.rot90(marker, index).astype(np.float32), corners)


def test_a_large_pad_under_the_aircrafts_shadow_is_clear_at_1080p():
    site = Site(4, pad="h_ring", own_shadow=True, size=(1920, 1080), seconds=1.1)
    assert zones(shot.frame.image for shot in filmed(site))[-1] == "clear"


def test_a_marking_that_has_drifted_is_drawn_back_onto_its_edges():
    corners = np.array([[280.0, 140], [360, 140], [360, 220], [280, 220]])
    image, zone = with_square(plan(), 280, 140, 80, WHITE), np.array([160.0, 90, 480, 270])
    markings = [Marking((corners + np.array([1.5, -1]),))]
    for _ in range(5):
        markings = aligned(markings, Window.cut(image, zone, np.nan))
    assert markings[0].outlines[0] == pytest.approx(corners, abs=0.3)
