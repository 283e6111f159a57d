import json

import cv2
import numpy as np
import pytest

from aerial_track_range.detection.detector import Detector
from aerial_track_range.geometry.boxes import iou
from aerial_track_range.readers.labels.search import read_sets
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.labelled_frames import write_labelled_frames
from aerial_track_range.simulation.render import Renderer
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.world import World
from aerial_track_range.training.material import Material

torch = pytest.importorskip("torch", reason="training needs the `train` extra")


def write_squares(folder, seed, name="buoy"):
    """Red squares on dark noise."""
    rng, lines = np.random.default_rng(seed), ["image,x1,y1,x2,y2,class"]
    (folder / "images").mkdir(parents=True)
    for index in range(4):
        image = rng.integers(40, 70, (256, 256, 3), np.uint8)
        corners = np.array([(30, 30), (150, 40), (40, 150), (160, 170)])
        for x, y in corners + rng.integers(0, 40, (4, 2)):
            image[y : y + 16, x : x + 24] = 40, 90, 250
            lines.append(f"{index}.png,{x},{y},{x + 24},{y + 16},{name}")
        cv2.imwrite(str(folder / "images" / f"{index}.png"), image)
    (folder / "boxes.csv").write_text("\n".join(lines))


def test_fine_tuning_resumes_learns_a_new_class_and_keeps_the_old(tmp_path, command):
    write_squares(tmp_path / "set" / "train", 0)
    write_squares(tmp_path / "set" / "val", 1)
    write_labelled_frames([7], tmp_path / "old")
    out, model = tmp_path / "out", tmp_path / "out" / "model.onnx"
    training = ("train", tmp_path / "set", "--out", out, "--mix", tmp_path / "old", "--batch", 4)
    command(*training, "--steps", 2, "--verifier-steps", 2)
    assert (out / "model.verifier.onnx").exists()
    done = command(*training, "--steps", 200)
    assert not (out / "model.verifier.onnx").exists()
    assert "from step 2 to 200" in done.stderr and "AP50-95" in done.stdout

    def scores(folder):
        return json.loads(command("evaluate", folder, "--model", model, "--json").stdout)

    assert list(new := scores(tmp_path / "set")) == ["val"]
    assert new["val"]["buoy"]["ap50"] > 0.7
    assert scores(tmp_path / "old")["old"]["vehicle"]["ap50"] > 0.6

    write_squares(tmp_path / "other", 2, "raft")
    refused = command("train", tmp_path / "other", "--out", out, "--start", model, status=2)
    assert "other classes than person, car" in refused.stderr


def test_a_models_float_twin_holds_its_weights(tmp_path):
    from aerial_track_range.training.crops import CropSource
    from aerial_track_range.training.export import export
    from aerial_track_range.training.start import starting_network

    write_labelled_frames([7], tmp_path)
    network, names = starting_network("bundled", {"car"})
    (labelled,) = sets = read_sets(tmp_path)
    export(network, CropSource(names, Material(sets)), tmp_path / "again.onnx")
    image = cv2.imread(str(labelled.images[0].path))
    before = Detector(Settings(min_score=0.6)).detect(image)
    after = Detector(Settings(model=str(tmp_path / "again.onnx"))).detect(image)
    assert len(before) and iou(before.boxes[:, None], after.boxes).max(axis=1).min() > 0.8


@pytest.mark.parametrize("start", ["random", "imagenet"])
def test_a_fresh_network_learns_only_the_classes_that_are_labelled(tmp_path, start):
    from aerial_track_range.training.batches import Batches
    from aerial_track_range.training.crops import CropSource
    from aerial_track_range.training.descent import Schedule
    from aerial_track_range.training.fit import fit
    from aerial_track_range.training.loss import losses
    from aerial_track_range.training.network import as_blocks
    from aerial_track_range.training.start import starting_network

    write_squares(tmp_path, 0)
    network, known = starting_network(start, {"buoy"})
    source = CropSource(network.names, Material(read_sets(tmp_path)))

    def cost(each):
        images, _, *wanted = Batches(source, 4)[999]
        return losses(each.train()(as_blocks(images)), wanted).sum().item()

    before = cost(network)
    assert (network.names, known) == (("buoy",), ())
    assert cost(fit(network, source, tmp_path / "c.pt", Schedule(120, 4))) < 0.8 * before


def test_a_crops_boxes_stay_on_their_objects(tmp_path, monkeypatch):
    from aerial_track_range.training import augment
    from aerial_track_range.training.crops import CropSource

    write_squares(tmp_path, 0)
    monkeypatch.setattr(augment, "recoloured", lambda image, _: image)
    source, rng, shares = (
        CropSource(("buoy",), Material(read_sets(tmp_path))),
        np.random.default_rng(0),
        [],
    )
    for crop in (source.draw(rng) for _ in range(100)):
        red = crop.image[..., 2] > crop.image[..., 0] + 100.0
        boxes = crop.boxes[crop.kinds >= 0].round().astype(int)
        shares += [red[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in boxes]
    assert np.median(shares) > 0.9 and np.quantile(shares, 0.05) > 0.5


def test_mining_finds_unlabelled_cars_but_not_ignored_ones_and_crops_go_there(tmp_path):
    from aerial_track_range.readers.labels.sets import LabelledImage, LabelledSet
    from aerial_track_range.training.crops import CropSource
    from aerial_track_range.training.hardware import Hardware
    from aerial_track_range.training.mining import mine
    from aerial_track_range.training.start import starting_network

    image, objects = Renderer(World(Scenario())).render(2.0)
    cars = objects.boxes[(objects.shown > 0.95) & (objects.classes == "car")]
    cv2.imwrite(str(path := tmp_path / "a.png"), image)
    item = LabelledImage.of(path, [(cars[0], "ignore")])
    network, names = starting_network("bundled", set())
    source, rng = CropSource(names, Material([LabelledSet("a", [item])])), np.random.default_rng(0)
    mine(network, source, Hardware.best(), rng)
    fits = iou(cars[:, None], source.false_boxes[str(path)]).max(axis=1)
    assert fits[0] == 0 and fits[1:].max() > 0.5

    def share_with_ignored_car():
        return np.mean([len(source.draw(rng).boxes) > 0 for _ in range(80)])

    source.false_boxes = {}
    anywhere = share_with_ignored_car()
    source.false_boxes = {str(path): cars[:1]}
    assert share_with_ignored_car() > anywhere + 0.2


def test_a_vehicle_of_unknown_class_teaches_its_place_and_no_class(tmp_path):
    from aerial_track_range.training.batches import Batches
    from aerial_track_range.training.crops import CropSource
    from aerial_track_range.training.loss import losses
    from aerial_track_range.training.network import as_blocks
    from aerial_track_range.training.start import starting_network

    write_squares(tmp_path, 0, "any vehicle")
    material = Material(read_sets(tmp_path))
    network, known = starting_network("bundled", material.names)
    images, taught, *wanted = Batches(CropSource(network.names, material), 4)[0]
    _, box, naming = losses(network(as_blocks(images)), wanted)
    assert network.names == known and taught[0].tolist() == [False, True, False]
    assert box > 0 and naming == 0


def test_blending_moves_old_weights_back_and_leaves_a_new_classs_alone(tmp_path):
    from copy import deepcopy

    from aerial_track_range.training import blend
    from aerial_track_range.training.crops import CropSource
    from aerial_track_range.training.start import starting_network

    write_squares(tmp_path, 0)
    start, known = starting_network("bundled", {"buoy"})
    trained = deepcopy(start)
    for weights in trained.parameters():
        weights.data += 0.01
    source = CropSource(start.names, Material(read_sets(tmp_path)))
    blend.blend(trained, start, known, 0.25, source)
    moved = (trained.centres.bias - start.centres.bias).tolist()
    assert moved == pytest.approx([0.0075] * 12 + [0.01] * 4, abs=1e-5)
    assert not torch.allclose(trained.stem[1].running_mean, start.stem[1].running_mean)
