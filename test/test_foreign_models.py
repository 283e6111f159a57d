"""Other people's exports: real ones from the ultralytics package, and small ones of known truth."""

import json
import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
import ultralytics_exports
from flights import boxes_of, column, read_rows

from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.detector import Detector
from aerial_track_range.detection.model_files import model_file
from aerial_track_range.geometry.boxes import clipped, sizes
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.noise import random_field

onnx = pytest.importorskip("onnx", reason="writing models needs the `train` extra")
WIDE = np.zeros((320, 1280, 3), np.uint8)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    if not find_spec("ultralytics"):
        pytest.skip("the ultralytics package is not installed")
    folder, rng = tmp_path_factory.mktemp("exports"), np.random.default_rng(0)
    planes = [random_field(rng, 1024, 60, 3)[:563, :1000] * 50 + 120 for _ in range(3)]
    cv2.imwrite(str(folder / "scene.png"), np.dstack(planes).clip(0, 255).astype(np.uint8))
    subprocess.run([sys.executable, ultralytics_exports.__file__, folder], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ultralytics_exports.EXPORTS)
def test_a_real_export_gives_the_boxes_that_its_own_package_does(exports, name):
    said, image = (
        json.loads((exports / f"{name}.json").read_text()),
        cv2.imread(str(exports / "scene.png")),
    )
    settings = Settings(model=str(exports / f"{name}.onnx"), min_score=said["floor"])
    found = Detector(settings).detect(image)
    boxes = clipped(np.array(said["boxes"]), 1000, 563)
    shown = np.flatnonzero(sizes(boxes).min(axis=1) >= 1)
    assert len(found) == len(shown) >= 15
    for row in shown:
        apart = abs(found.boxes - boxes[row]).max(axis=1) + (found.classes != said["classes"][row])
        assert apart.min() < 0.2
        assert found.scores[apart.argmin()] == pytest.approx(said["scores"][row], rel=1e-3)
        if said["turned"]:
            _, _, width, height, angle = said["turned"][row]
            long_side = angle + np.pi / 2 * (height > width)
            assert abs(np.sin(found.angles[apart.argmin()] - long_side)) < 1e-3


def constant_model(path, outputs, metadata=None, sizes_input=False):
    """Takes 640 by 640 and always says `outputs`."""
    make, kinds = onnx.helper, onnx.TensorProto
    inputs = [make.make_tensor_value_info("images", kinds.FLOAT, [1, 3, 640, 640])]
    if sizes_input:
        inputs.append(make.make_tensor_value_info("orig_target_sizes", kinds.INT64, [1, 2]))
    tensors = {n: onnx.numpy_helper.from_array(np.float32(v)[None]) for n, v in outputs.items()}
    graph = make.make_graph(
        [make.make_node("Constant", [], [name], value=each) for name, each in tensors.items()],
        "constant",
        inputs,
        [make.make_tensor_value_info(n, kinds.FLOAT, each.dims) for n, each in tensors.items()],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
    make.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return str(path)


def padded(rows, count):
    return np.pad(np.array(rows, float), ((0, count - len(rows)), (0, 0)))


# Letterboxed, the wide image is halved and lies 240 px down. Each has a car at 200, 100, 280, 140.
TWO = {"names": "{0: 'pedestrian', 1: 'Car'}"}
CASES = {
    "yolov5": (
        {
            "out": padded(
                [[120, 300, 40, 20, 0.9, 0.1, 1.0], [121, 300, 40, 20, 0.9, 0, 0.9]], 25200
            )
        },
        TWO,
        {},
    ),
    "yolov5 of one class": (
        {"out": padded([[120, 300, 40, 20, 1, 0.9]], 25200)},
        {},
        {"model_classes": ["car"]},
    ),
    "coco without names": (
        {"out": padded([[120, 300, 40, 20, 0, 0, 0.9] + [0] * 77], 8400).T},
        {},
        {},
    ),
    "yolov8 transposed": ({"out": padded([[120, 300, 40, 20, 0, 0.9]], 8400)}, TWO, {}),
    "nms built in": (
        {"out": padded([[100, 290, 140, 310, 0.9, 1]], 300)},
        TWO | {"task": "detect", "head": "Detect", "args": "{'nms': True}"},
        {},
    ),
    "rtdetr by setting": (
        {"out": padded([[240 / 1280, 120 / 320, 80 / 1280, 40 / 320, 0.9, 3]], 300)},
        {},
        {"model_layout": "rtdetr", "model_classes": ["visdrone"]},
    ),
    "dfine": (
        {"labels": [2, 60], "boxes": [[100, 200, 140, 280]] * 2, "scores": [0.9, 0.8]},
        {},
        {"model_classes": ["coco"]},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_layout_decodes_to_the_known_box(tmp_path, case):
    outputs, metadata, settings = CASES[case]
    model = constant_model(tmp_path / "m.onnx", outputs, metadata, sizes_input=case == "dfine")
    found = Detector(Settings(model=model, **settings)).detect(WIDE)
    assert found.classes.tolist() == ["car"]
    assert found.scores == pytest.approx([0.9])
    assert found.boxes[0] == pytest.approx([200, 100, 280, 140], abs=0.01)


@pytest.mark.parametrize(
    "shape, metadata, said",
    [
        ((300, 6), TWO, r"\[1, 300, 6\].*model_layout to end_to_end or rtdetr"),
        ((9, 8400), {}, r"\[1, 9, 8400\].*model_classes"),
        ((1000,), {}, r"not a detector.*images \[1, 3, 640, 640\].*\[1, 1000\]"),
        ((11, 8400), TWO, r"no known layout.*\[1, 11, 8400\]"),
        ((38, 8400), TWO | {"task": "segment"}, "task 'segment'"),
    ],
)
def test_a_model_that_is_not_understood_is_refused_with_its_shapes(tmp_path, shape, metadata, said):
    model = constant_model(tmp_path / "m.onnx", {"out": np.zeros(shape)}, metadata)
    with pytest.raises(InputError, match=said):
        Detector(Settings(model=model))


def test_an_oriented_box_reaches_the_scale_from_vehicles(tmp_path, command):
    """A blank image shows no edges, so only the model can tell that these cars lie askew."""
    cars = [[x, y, 45, 18.3, 0.9, 0, 0.5] for x in (220, 320, 420) for y in (240, 320, 400)]
    metadata = {"names": "['car']", "task": "obb", "end2end": "True"}
    model = constant_model(tmp_path / "m.onnx", {"out": padded(cars, 300)}, metadata)
    photo = tmp_path / "photo.png"
    cv2.imwrite(str(photo), np.zeros((640, 640, 3), np.uint8))
    command("detect", photo, "--model", model, "--out", tmp_path / "boxes")
    rows = read_rows(tmp_path / "boxes" / "detections.csv")
    assert column(rows, "angle_deg") == pytest.approx([28.6] * 9)
    assert sizes(boxes_of(rows))[0] == pytest.approx([48.26, 37.63], abs=0.02)
    given = tmp_path / "boxes" / "detections.csv"
    command("run", photo, "--detections", given, "--out", tmp_path / "out", "--no-video")
    (scale,) = column(read_rows(tmp_path / "out" / "frames.csv"), "metres_per_px")
    assert scale == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("name", ["models/mistyped.onnx", "test/absent", "absent", "/a/b/c"])
def test_a_mistyped_path_is_not_sent_to_the_hub(name):
    with pytest.raises(InputError, match="is not a file, nor a Hugging Face name"):
        model_file(name)


def test_a_hub_name_is_served_from_the_cache_when_offline(tmp_path, command, monkeypatch):
    stored = tmp_path / "hub" / "models--someone--cars"
    for folder in ("refs", f"snapshots/{'a' * 40}/onnx"):
        (stored / folder).mkdir(parents=True)
    (stored / "refs" / "main").write_text("a" * 40)
    for name in ("model.onnx", "model_int8.onnx"):
        constant_model(stored / "snapshots" / ("a" * 40) / "onnx" / name, *CASES["yolov5"][:2])
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    cv2.imwrite(str(tmp_path / "wide.png"), WIDE)
    command("detect", tmp_path / "wide.png", "--model", "someone/cars", "--out", tmp_path / "out")
    assert boxes_of(read_rows(tmp_path / "out" / "detections.csv")).tolist() == [
        [200, 100, 280, 140]
    ]
    refused = command("detect", tmp_path, "--model", "someone/else", "--out", tmp_path, status=2)
    assert "cannot be fetched from Hugging Face" in refused.stderr
