import json

import cv2
import numpy as np
import pytest

from aerial_track_range.detection.centre_head import decode
from aerial_track_range.detection.detections import Detections
from aerial_track_range.evaluation.detection import rank
from aerial_track_range.labelled_images import LabelledImage

NAMES = np.array(["person", "car", "van"])


def test_a_peak_decodes_to_its_box_and_its_groups_likeliest_class():
    centres, shapes, kinds = (
        np.full((2, 8, 8), -9, np.float32),
        np.zeros((4, 8, 8), np.float32),
        np.zeros((3, 8, 8), np.float32),
    )
    centres[1, 3, 4:6] = 1.0, 0.5
    shapes[:, 3, 4], kinds[:, 3, 4] = (0.25, 0, np.log(8), np.log(2)), (5, 1, 2)
    found = decode(centres, shapes, kinds, NAMES, 0.1)
    assert found.classes.tolist() == ["van"]
    assert found.boxes[0] == pytest.approx([4, 10, 36, 18], abs=1e-4)


def test_average_precision_counts_doubles_and_excuses_ignored_regions():
    truth = LabelledImage(
        None,
        np.array([[0.0, 0, 10, 10], [20, 0, 30, 10], [50, 0, 90, 40]]),
        np.array(["car", "bus", "ignore"]),
    )
    boxes = np.array([[0.0, 0, 10, 10], [60, 0, 70, 10], [1, 0, 11, 10], [20, 0, 30, 10]])
    found = Detections(boxes, np.array([0.9, 0.8, 0.7, 0.6]), np.array(["van"] * 4))
    assert rank([truth], [found], "vehicle").average_precision == pytest.approx((1 + 2 / 3) / 2)


def test_training_learns_resumes_and_exports_a_model_that_detects(tmp_path, command):
    pytest.importorskip("torch", reason="training needs the `train` extra")
    rng, lines = np.random.default_rng(0), ["image,x1,y1,x2,y2,class"]
    (tmp_path / "set" / "images").mkdir(parents=True)
    for index in range(4):
        image = rng.integers(40, 70, (256, 256, 3), np.uint8)
        for x, y in np.array([(30, 30), (150, 40), (40, 150), (160, 170)]) + rng.integers(
            0, 40, (4, 2)
        ):
            image[y : y + 16, x : x + 16] = 230
            lines.append(f"{index}.png,{x},{y},{x + 16},{y + 16},car")
        cv2.imwrite(str(tmp_path / "set" / "images" / f"{index}.png"), image)
    (tmp_path / "set" / "boxes.csv").write_text("\n".join(lines))
    for steps in (2, 70):
        command(
            "train",
            tmp_path / "set",
            "--out",
            tmp_path / "out",
            "--steps",
            steps,
            "--rendered",
            0,
            "--no-pretrained",
        )
    found = command(
        "evaluate", tmp_path / "set", "--model", tmp_path / "out" / "model.onnx", "--json"
    )
    assert json.loads(found.stdout)["set"]["vehicle"] > 0.5
