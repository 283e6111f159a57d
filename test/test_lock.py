"""The single-object lock."""

from dataclasses import replace

import av
import numpy as np
import pytest
from flights import boxes_of, column, fly, footage, read_rows
from following import Follower

from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.detections import Detections
from aerial_track_range.evaluation.lock import hostile_run, verdict
from aerial_track_range.geometry.boxes import areas, centres, iou
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.lookalikes import KINDS, shots
from aerial_track_range.tracking.lock.status import Designation


def step(follower, shot, choice=None):
    return follower.follow(shot.frame, shot.found, choice=choice), follower.lock.status


def locked_run(scene, **settings):
    follower, first = Follower(Settings(**settings)), Designation(box=scene[0].boxes[0])
    return [step(follower, shot, first if shot is scene[0] else None) for shot in scene]


@pytest.mark.parametrize("kind", KINDS)
def test_hostile_scenes_give_no_silent_swap(kind):
    runs = [hostile_run(kind, seed) for seed in range(15)]
    assert not any("wrong" in run for run in runs)
    endings = [run[-1] for run in runs]
    assert endings.count("asking" if "twins" in kind else "right") >= 14


def test_equal_input_gives_equal_ids():
    first, second = (locked_run(list(shots("noise", 3))) for _ in range(2))
    assert [t.ids.tolist() for t, _ in first] == [t.ids.tolist() for t, _ in second]


def test_the_locked_id_is_only_ever_on_its_object_and_it_has_no_second_row():
    for kind in KINDS:
        scene = list(shots(kind, 1))
        for shot, (tracks, lock) in zip(scene, locked_run(scene), strict=True):
            own = tracks[(tracks.ids == 1) & ~tracks.coasting]
            assert len(own) == (lock.state == "locked") and len(set(tracks.ids)) == len(tracks)
            assert (iou(own.boxes, shot.boxes[0]) > 0.2).all()
            if len(own) and iou(*shot.boxes) == 0 and kind != "noise":
                assert (iou(tracks.boxes, shot.boxes[0]) > 0.6).sum() == 1


def test_a_short_miss_keeps_the_id_and_after_a_loss_a_new_lock_has_another():
    scene = next(s for s in (list(shots("occlusion", n)) for n in range(99)) if s[26].hidden)
    kept = [lock for _, lock in locked_run(scene)]
    assert {lock.track_id for lock in kept} == {1}
    assert (kept[24].state, kept[24].needs_redesignation, kept[-1].state) == (
        "uncertain",
        False,
        "locked",
    )

    follower = Follower(Settings(lock_memory_s=0.3))
    for shot in scene[:-1]:
        _, lock = step(follower, shot, Designation(box=shot.boxes[0]) if shot is scene[0] else None)
    assert (lock.state, lock.track_id, lock.needs_redesignation) == ("idle", 0, True)
    _, lock = step(follower, scene[-1], Designation(pixel=centres(scene[-1].boxes[0])))
    assert lock.state == "locked" and lock.track_id > 1 and not lock.needs_redesignation


def test_pointing_again_ends_the_doubt_between_twins():
    scene, follower = list(shots("crossing twins", 0)), Follower(Settings())
    for shot in scene:
        choice = Designation(box=shot.boxes[0]) if shot.frame.number in (1, 36) else None
        _, lock = step(follower, shot, choice)
        if shot.frame.number == 35:
            assert (lock.state, lock.needs_redesignation) == ("uncertain", True)
            with pytest.raises(InputError, match="only predicted"):
                follower.lock.designate(Designation(track_id=1))
    assert verdict(lock, scene[-1].boxes[0]) == "right"


def test_an_object_that_the_detector_never_sees_is_followed_by_its_pixels():
    scene = [replace(s, found=Detections.none()) for s in shots("crossing strangers", 2)][:14]
    tracks, lock = locked_run(scene)[-1]
    assert verdict(lock, scene[-1].boxes[0]) == "right"
    assert tracks.classes.tolist() == ["object"]


def test_an_automatic_lock_is_tentative_at_first_and_a_release_keeps_the_id():
    scene, follower = list(shots("crossing strangers", 4)), Follower(Settings(auto_lock=True))
    locks = [step(follower, shot)[1] for shot in scene[:10]]
    assert list(dict.fromkeys(lock.state for lock in locks)) == ["idle", "tentative", "locked"]
    assert locks[-1].picked_by == "automatic"
    follower.tracker.settings = Settings()
    follower.lock.release()
    tracks, lock = step(follower, scene[10])
    assert lock.state == "idle"
    assert iou(tracks.boxes[tracks.ids == locks[-1].track_id], locks[-1].box) > 0.4


def test_an_onnx_embedding_takes_the_histograms_place(tmp_path):
    onnx = pytest.importorskip("onnx", reason="writing a model needs the `train` extra")
    mean_colours = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "colours (float[1, 3, 64, 32] crop) => (float[1, 12] look) {"
        "  bands = AveragePool<kernel_shape = [16, 32], strides = [16, 32]>(crop)"
        "  look = Flatten(bands) }"
    )
    onnx.save(mean_colours, tmp_path / "colours.onnx")
    endings = []
    for kind in ("rider", "crossing twins"):
        scene = list(shots(kind, 1))
        _, lock = locked_run(scene, lock_model=str(tmp_path / "colours.onnx"))[-1]
        endings.append(verdict(lock, scene[-1].boxes[0]))
    assert endings == ["right", "asking"]


def test_run_locks_ranges_and_prints(tmp_path, command):
    film = footage(seconds=4.0)
    flight = fly(tmp_path, film).flight
    always = set.intersection(*(set(shot.objects.ids) for shot in film.shots))
    fifth = film.shots[4].objects
    largest = fifth.ids[(areas(fifth.boxes) * np.isin(fifth.ids, list(always))).argmax()]
    truth = [shot.objects[shot.objects.ids == largest] for shot in film.shots]
    corners = ",".join(map(str, truth[4].boxes[0]))
    given = (
        flight / "bag",
        "--detections",
        flight / "detections.csv",
        "--out",
        tmp_path / "locked",
    )
    done = command("run", *given, "--lock", f"5,{corners}", "--print")
    locks, rows = (read_rows(tmp_path / "locked" / f"{name}.csv") for name in ("lock", "tracks"))
    assert [row["state"] for row in locks[:5]] == ["idle"] * 4 + ["locked"]
    assert (locks[0]["x1"], locks[0]["track_id"], locks[-1]["picked_by"]) == ("", "", "operator")
    own = [row for row in rows if row["track_id"] == locks[-1]["track_id"]]
    assert int(own[0]["frame"]) < 5, "it keeps the id that it had"
    assert iou(boxes_of(own[-1:]), truth[-1].boxes) > 0.6
    assert column(own, "range_m")[-1] == pytest.approx(truth[-1].range_m[0], rel=0.06)
    lines = [line for line in done.stdout.splitlines() if line.startswith("frame")]
    assert len(lines) == len(rows)
    assert all(word in lines[-1] for word in ("frame 40", " id ", "score", "box", "size", "range"))
    with av.open(str(tmp_path / "locked" / "annotated.mp4")) as video:
        last = list(video.decode(video=0))[-1].to_ndarray(format="bgr24")
    assert (abs(last - np.array([255, 220, 60])).max(axis=2) < 50).sum() > 50

    for lock, said in (
        ("1,5,5", "top-left"),
        ("99,1,1,9,9", "only 40"),
        ("1,900,1,950,9", "640x360"),
    ):
        assert said in command("run", *given, "--lock", lock, "--overwrite", status=2).stderr
