import json

import cv2
import numpy as np
import pytest
from flights import boxes_of, read_rows

from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.centre_head import CentreHead
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.detector import BUNDLED_MODEL, Detector, float_twin
from aerial_track_range.detection.tiles import merged, tiles
from aerial_track_range.evaluation.detection import rank, score_set
from aerial_track_range.geometry.boxes import areas, from_centres, iou, shared_area, sizes
from aerial_track_range.readers.labels.sets import LabelledImage, LabelledSet
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.render import Renderer
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.world import World


@pytest.fixture(scope="module")
def scene():
    """A rendered image, and the boxes of the vehicles that it shows well."""
    image, objects = Renderer(World(Scenario())).render(2.0)
    clear = (objects.shown > 0.95) & np.isin(objects.classes, ("car", "van"))
    assert clear.sum() >= 3
    return image, objects.boxes[clear]


def share_found(found, boxes):
    return (iou(boxes[:, None], found.boxes).max(axis=1, initial=0) > 0.5).mean()


def test_a_peak_decodes_to_its_box_and_its_groups_likeliest_class():
    centres, shapes, kinds = (np.zeros((n, 2, 2, 4, 4), np.float32) for n in (2, 4, 3))
    place = (slice(None), 1, 0, 1, 2)  # row 3, column 4
    centres -= 9
    centres[place], kinds[place] = (-9, 1), (5, 1, 2)
    shapes[place] = 0.25, 0, np.log(8), np.log(2)
    maps = (each.reshape(-1, 4, 4) for each in (centres, shapes, kinds))
    found = CentreHead(np.array(["person", "car", "van"])).decode(*maps, 0.1)
    assert found.classes.tolist() == ["van"]
    assert found.boxes[0] == pytest.approx([4, 10, 36, 18], abs=1e-4)


def test_scores_count_doubles_excuse_ignored_regions_and_split_by_height():
    truth = LabelledImage.of(
        None, [((0, 0, 10, 10), "car"), ((20, 0, 30, 20), "bus"), ((50, 0, 90, 40), "ignore")]
    )
    boxes = np.array([[0.0, 0, 10, 10], [60, 0, 70, 10], [1, 0, 11, 10], [20, 0, 30, 14.5]])
    found = Detections(boxes, np.array([0.9, 0.8, 0.7, 0.6]), np.array(["van"] * 4))
    assert rank([truth], [found], "vehicle").average_precision == pytest.approx((1 + 2 / 3) / 2)
    scores = score_set(LabelledSet("set", [truth]), [found], 0.5)
    assert scores["vehicle"]["ap50_95"] == pytest.approx((5 / 6 + 1 / 2) / 2)
    assert scores["vehicle 0-16 px"] == {"objects": 1, "precision": 0.5, "recall": 1}
    assert scores["vehicle 16-32 px"] == {"objects": 1, "precision": 1, "recall": 1}
    assert score_set(LabelledSet("set", [truth]), [found], 0.65)["vehicle"]["recall"] == 0.5


@pytest.mark.parametrize("seed", range(20))
def test_tiles_cover_the_image_and_objects_on_seams_come_out_once_and_whole(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(900, 3000, 2)
    parts = tiles(tuple(size), rng.uniform(500, 800, 2))
    covered = np.zeros(size[::-1], bool)
    for x1, y1, x2, y2 in parts:
        covered[y1:y2, x1:x2] = True
    assert covered.all() and (parts[:, 2:] <= size).all()

    grid = np.mgrid[100 : size[0] - 100 : 170, 100 : size[1] - 100 : 170].reshape(2, -1).T
    truth = from_centres(grid + rng.uniform(-9, 9, grid.shape), rng.uniform(12, 140, grid.shape))
    found = [Detections.none()]  # too small for the view of the whole image
    for part in parts:
        pieces = truth.clip(np.tile(part[:2], 2), np.tile(part[2:], 2))
        pieces = pieces[sizes(pieces).min(axis=1) > 3]
        found.append(
            Detections(pieces, rng.uniform(0.3, 1, len(pieces)), np.full(len(pieces), "car"))
        )
    joined = merged(np.vstack([(0, 0, *size), parts]), found)
    assert len(joined) == len(truth)
    assert iou(truth[:, None], joined.boxes).max(axis=1).min() > 0.999


def test_tiles_find_what_shrinking_a_large_frame_loses(scene):
    image, boxes = scene
    height, width = image.shape[:2]
    large = np.tile(image, (6, 6, 1))
    truth = np.vstack([boxes + np.tile((x * width, y * height), 2) for x, y in np.ndindex(6, 6)])
    tiled = Detector(Settings(min_score=0.3)).detect(large)
    whole = Detector(Settings(min_score=0.3, tile_scale=0)).detect(large)
    assert share_found(tiled, truth) > max(0.85, share_found(whole, truth) + 0.15)
    assert (iou(truth[:, None], tiled.boxes) > 0.5).sum(axis=1).mean() < 1.03


def test_a_vehicle_that_fills_the_frame_is_found_whole(scene):
    image, boxes = scene
    box = boxes[areas(boxes).argmax()]
    zoom = 450 / sizes(box).max()
    shift = np.array([640, 360]) - zoom * (box[:2] + box[2:]) / 2
    close = cv2.warpAffine(image, np.c_[zoom * np.eye(2), shift], (1280, 720))
    found, box = Detector(Settings(min_score=0.3)).detect(close), box * zoom + np.tile(shift, 2)
    assert share_found(found, box[None]) == 1
    assert (shared_area(found.boxes, box) > 0.9 * areas(found.boxes)).sum() <= 2


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2500, 7), (33, 65)])
def test_any_size_of_image_is_taken(shape):
    assert not len(Detector(Settings(min_score=0.3)).detect(np.full((*shape, 3), 90, np.uint8)))


def test_a_speck_in_a_loose_label_is_right_by_centre_but_only_once():
    truth = LabelledImage.of(None, [((0, 0, 30, 30), "bird"), ((100, 0, 130, 30), "bird")])
    boxes = np.array([[12.0, 12, 18, 18], [2, 2, 8, 8], [128, 10, 140, 20]])
    found = Detections(boxes, np.array([0.9, 0.8, 0.7]), np.array(["bird"] * 3))
    scores = score_set(LabelledSet("set", [truth]), [found], 0.5)
    assert scores["bird"]["recall"] == 0
    assert scores["bird by centre"] == {"objects": 2, "precision": 1 / 3, "recall": 0.5}


def test_the_float_twin_agrees_with_the_int8_model(scene):
    quantised = Detector(Settings(min_score=0.6)).detect(scene[0])
    exact = Detector(Settings(model=str(float_twin(BUNDLED_MODEL)))).detect(scene[0])
    assert len(quantised) >= 3
    assert iou(quantised.boxes[:, None], exact.boxes).max(axis=1).min() > 0.8


def test_classes_can_be_chosen_and_a_misspelt_one_is_refused(scene):
    assert set(Detector(Settings(classes=["Car"])).detect(scene[0]).classes) == {"car"}
    with pytest.raises(InputError, match="no class persn, only person, car"):
        Detector(Settings(classes=["persn"]))


def test_detect_writes_boxes_for_8_and_16_bit_photos_and_keeps_them(tmp_path, command, scene):
    image, boxes = scene
    counts = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 4 + 20_000
    cv2.imwrite(str(tmp_path / "a.png"), image)
    cv2.imwrite(str(tmp_path / "b.tiff"), counts)
    out = tmp_path / "out"
    command("detect", tmp_path, "--out", out, "--video")
    rows = read_rows(out / "detections.csv")
    for frame, name in (("1", "a.png"), ("2", "b.tiff")):
        own = boxes_of([row for row in rows if (row["frame"], row["image"]) == (frame, name)])
        assert (iou(boxes[:, None], own).max(axis=1) > 0.5).mean() > 0.6
    assert json.loads((out / "run.json").read_text())["provider"] == "CPU"
    assert cv2.VideoCapture(str(out / "annotated.mp4")).read()[0]
    assert "--overwrite" in command("detect", tmp_path, "--out", out, status=2).stderr
