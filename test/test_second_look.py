import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.detections import USUAL_SCORE, Detections
from aerial_track_range.detection.detector import BUNDLED_MODEL, Detector
from aerial_track_range.detection.onnx_model import OnnxModel
from aerial_track_range.detection.second_look import SecondLook, verifier_of
from aerial_track_range.detection.verdict_memory import VerdictMemory
from aerial_track_range.geometry.boxes import from_centres, iou
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.render import Renderer
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.world import World


class Counting(SecondLook):
    """The bundled verifier, which notes how many boxes it was shown each time."""

    def __init__(self):
        model = OnnxModel(verifier_of(BUNDLED_MODEL), 1, False)
        super().__init__(model, np.array(json.loads(model.metadata["classes"])))
        self.shown = []

    def verdicts(self, image, found):
        self.shown.append(len(found))
        return super().verdicts(image, found)


def candidates(boxes, name="car", score=0.5):
    return Detections(boxes, np.full(len(boxes), score), np.array([name] * len(boxes)))


@pytest.fixture(scope="module")
def scene():
    """A rendered image, its cars, and as many boxes of the same sizes on bare ground."""
    image, objects = Renderer(World(Scenario())).render(2.0)
    cars = objects.boxes[(objects.shown > 0.95) & (objects.classes == "car")]
    places = np.random.default_rng(0).uniform(50, np.array(image.shape[1::-1]) - 50, (60, 2))
    bare = from_centres(places, cars[0, 2:] - cars[0, :2])
    return image, cars, bare[~iou(bare[:, None], objects.boxes).any(axis=1)][: len(cars)]


def test_it_tells_real_boxes_from_false_ones_and_settles_the_class(scene):
    image, cars, bare = scene
    look, found = Counting(), candidates(np.vstack([cars, bare]), "bus")
    judged = look.judged(found, verdicts := look.verdicts(image, found))
    assert verdicts[: len(cars), 0].min() > 0 > verdicts[len(cars) :, 0].max()
    assert judged.scores[: len(cars)].min() > Settings().track_score
    assert judged.scores[len(cars) :].max() < USUAL_SCORE
    assert np.mean(judged.classes[: len(cars)] == "car") > 0.6
    assert set(judged.classes) <= {"car", "van", "truck", "bus"}


def test_a_person_that_the_first_look_is_sure_of_is_demoted_but_kept_for_review(scene):
    image, _, bare = scene
    look = Counting()
    for name, least, most in (("person", USUAL_SCORE, 0.4), ("car", 0, 0.1)):
        found = candidates(bare, name, 0.8)
        verdicts = look.verdicts(image, found) - 9
        scores = look.judged(found, verdicts).scores
        assert least <= scores.min() <= scores.max() < most


def test_in_video_an_object_takes_a_few_looks_and_keeps_its_own_verdict(scene):
    image, cars, bare = scene
    look, found = Counting(), candidates(np.vstack([cars, bare]))
    memory, wanted = VerdictMemory(look), Counting().verdicts(image, found)
    for index in range(30):
        order = np.random.default_rng(index).permutation(len(found))
        verdicts = memory.verdicts(image, index * NS // 30, found[order])
        assert verdicts == pytest.approx(wanted[order], abs=1e-3)
    assert sum(look.shown) == 4 * len(found)


def test_no_verdict_passes_to_another_group_or_across_a_jump_in_time(scene):
    image, cars, _ = scene
    look, found = Counting(), candidates(cars)
    memory, blank = VerdictMemory(look), np.full_like(image, 90)
    assert memory.verdicts(image, 9 * NS, found)[:, 0].min() > 0
    people = replace(found, classes=np.array(["person"] * len(cars)))
    assert memory.verdicts(image, 9 * NS + 1, people)[:, 0].max() < 0
    memory.verdicts(image, 9 * NS + 2, found)
    assert memory.verdicts(blank, 0, found)[:, 0].max() < 0


def test_a_crowds_looks_are_rationed_and_who_waits_keeps_their_score():
    places = 20.0 * np.stack(np.mgrid[1:21, 1:16], axis=-1).reshape(-1, 2)
    look, found = Counting(), candidates(from_centres(places, np.full(2, 12)), "person", 0.6)
    memory, blank = VerdictMemory(look), np.full((400, 500, 3), 90, np.uint8)
    waiting = []
    for index in range(30):
        judged = look.judged(found, memory.verdicts(blank, index * NS // 30, found))
        waiting.append(np.isclose(judged.scores, 0.6).sum())
    assert waiting[0] == len(found) - look.shown[0] > 0 == waiting[-1]
    assert max(look.shown[1:]) <= 8


def test_weak_boxes_that_come_and_go_do_not_starve_a_strong_one_of_looks(scene):
    image, cars, _ = scene
    look, rng, strong_looks = Counting(), np.random.default_rng(0), []
    memory, verdicts = VerdictMemory(look), look.verdicts
    look.verdicts = lambda image, found: (
        strong_looks.append((found.scores > 0.5).sum()) or verdicts(image, found)
    )
    for index in range(2):
        weak = candidates(from_centres(rng.uniform(0, 500, (120, 2)), np.full(2, 6)), score=0.16)
        memory.verdicts(image, index * NS // 30, weak.joined(candidates(cars[:1], score=0.8)))
    assert strong_looks == [1, 1]


def test_no_look_is_spent_on_a_group_that_is_not_wanted(scene, monkeypatch):
    image, shown, verdicts = scene[0], set(), SecondLook.verdicts

    def noted(self, image, found):
        shown.update(found.classes)
        return verdicts(self, image, found)

    monkeypatch.setattr(SecondLook, "verdicts", noted)
    Detector(Settings(classes=("person",))).detect(image)
    assert shown == {"person"}
    every, vans = (Detector(Settings(classes=names)).detect(image) for names in ((), ("van",)))
    assert "car" in shown and np.array_equal(vans.boxes, every.boxes[every.classes == "van"])


def test_a_users_model_is_judged_only_by_a_verifier_of_its_own(scene, tmp_path):
    image, cars, _ = scene
    model = shutil.copy(BUNDLED_MODEL, tmp_path / "model.onnx")

    def scores(**settings):
        found = Detector(Settings(**settings)).detect(image)
        return found.scores[iou(cars[:, None], found.boxes).argmax(axis=1)]

    assert not np.allclose(scores(model=str(model)), scores())
    shutil.copy(verifier_of(BUNDLED_MODEL), tmp_path / "model.verifier.onnx")
    assert np.allclose(scores(model=str(model)), scores())

    content = verifier_of(BUNDLED_MODEL).read_bytes()
    (tmp_path / "model.verifier.onnx").write_bytes(content.replace(b'"truck"', b'"kayak"'))
    with pytest.raises(InputError, match="other classes than its detector"):
        scores(model=str(model))


@pytest.mark.parametrize("side_px", [40, 100, 260])
def test_a_helipads_letter_is_no_car(side_px):
    image = np.random.default_rng(0).normal(110, 4, (720, 1280, 1)).astype(np.uint8).repeat(3, 2)
    strokes = [((-3, -5), (-3, 5)), ((3, -5), (3, 5)), ((-3, 0), (3, 0))]
    strokes = (np.array(strokes) * side_px // 10 + np.array((640, 360))).astype(np.int32)
    cv2.polylines(image, list(strokes), False, (240, 240, 240), side_px // 7)
    assert not len(Detector(Settings(min_score=0.25)).detect(cv2.GaussianBlur(image, (3, 3), 0)))
