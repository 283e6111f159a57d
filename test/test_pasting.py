import cv2
import numpy as np
import pytest

from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.boxes import iou, shared_area
from aerial_track_range.readers.labels.sets import LabelledImage, LabelledSet
from aerial_track_range.training.augment import repaint
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.material import Material
from aerial_track_range.training.pasting import clutter, solids
from aerial_track_range.training.pasting.buildings import town
from aerial_track_range.training.pasting.cutouts import read_cutouts, varied
from aerial_track_range.training.pasting.figures import figure
from aerial_track_range.training.pasting.lorries import lorry
from aerial_track_range.training.pasting.paster import Paster
from aerial_track_range.training.pasting.sprite import blend, posed

RED_BAR = np.pad(np.full((90, 30, 4), (0, 0, 255, 255), np.uint8), ((4, 4), (4, 4), (0, 0)))


@pytest.mark.parametrize("seed", range(20))
def test_a_posed_sprites_box_holds_the_object_and_not_its_shadow(seed):
    rng = np.random.default_rng(seed)
    pixels, box = posed(varied(RED_BAR, "car", rng), rng.uniform(30, 150), rng)
    x, y, width, height = cv2.boundingRect((pixels[..., 2] > 127).astype(np.uint8))
    assert abs(box - (x, y, x + width, y + height)).max() < 3


def test_blending_at_any_edge_changes_only_what_is_covered():
    for x, y in ((-2, -1), (8, 9), (3, -3), (-4, 0)):
        image = np.full((10, 10, 3), 200, np.uint8)
        blend(image, np.full((4, 4, 4), (0, 0, 0, 127.5)), x, y)
        covered = shared_area(np.array([x, y, x + 4, y + 4]), np.array([0, 0, 10, 10]))
        assert (image[..., 0] == 100).sum() == covered == (image[..., 0] != 200).sum()


@pytest.mark.parametrize("draw", [figure, lorry, town, *dict.fromkeys(clutter.KINDS)])
def test_every_drawn_thing_shows_and_only_objects_are_labelled(draw):
    for seed in range(5):
        sprite = draw(np.random.default_rng(seed))
        assert sprite.name == {figure: "person", lorry: "truck"}.get(draw, "")
        assert sprite.pixels[..., 3].max() > 40 and np.ptp(sprite.outline, axis=0).max() > 20


def test_a_solid_hides_what_is_inside_it_in_whatever_order_it_is_drawn():
    inner = solids.block((1, 1, 1), (2, 2, 2), (0, 0, 255))
    outer = solids.block((0, 0, 0), (3, 3, 3), (255, 0, 0))
    for seed, faces in enumerate((inner + outer, outer + inner) * 3):
        pixels = solids.rendered(faces, "", np.random.default_rng(seed), (5, 90)).pixels
        assert pixels[..., 0].any() and not pixels[..., 2].any()


def test_repainting_tints_a_vehicle_and_leaves_the_road():
    image = np.full((60, 60, 3), 80, np.uint8)
    image[24:36, 15:45] = 230
    painted, rng = image.copy(), np.random.default_rng(0)
    repaint(painted, np.array([[10.0, 20, 50, 40]] * 8), rng)
    assert np.array_equal((painted != image).any(axis=2), image[..., 0] == 230)


def test_pasted_objects_keep_off_labelled_ones_and_faint_ones_are_ignored():
    taken, names = np.array([[60.0, 60, 160, 160]]), {}
    for ground in ((0, 160, 0), (0, 0, 0)):
        black_bar = RED_BAR * np.uint8([0, 0, 0, 1])
        paster, rng = Paster({"buoy": [black_bar]}, None), np.random.default_rng(0)
        for _ in range(40):
            boxes, named = paster.paste(np.full((224, 224, 3), ground, np.uint8), taken, 3, 0, rng)
            assert iou(boxes, taken[0]).max(initial=0) < 0.15
            names.setdefault(ground, set()).update(named)
    assert "buoy" in names[0, 160, 0] and "buoy" not in names[0, 0, 0]


def test_cutouts_are_read_by_class_and_bad_ones_are_named(tmp_path):
    with pytest.raises(InputError, match="no cut-outs"):
        read_cutouts(tmp_path)
    (tmp_path / "Pedestrian").mkdir()
    cv2.imwrite(str(tmp_path / "Pedestrian" / "a.png"), RED_BAR)
    assert np.array_equal(read_cutouts(tmp_path)["person"][0], RED_BAR)
    cv2.imwrite(str(tmp_path / "Pedestrian" / "b.png"), RED_BAR[..., :3])
    with pytest.raises(InputError, match=r"b\.png is not"):
        read_cutouts(tmp_path)


def labelled(name, boxes, path=None, kind="car"):
    return LabelledSet(name, [LabelledImage.of(path, [((0, 0, 9, 9), kind)] * boxes)])


def test_shares_are_kept_and_the_rest_goes_by_size():
    sets = [labelled("a", 1), labelled("b", 1), labelled("c", 9)]
    assert Material(sets, shares={"a": 0.6}).set_shares() == pytest.approx([0.6, 0.1, 0.3])
    mixed = Material(sets[:1], sets[1:]).set_shares()
    assert mixed == pytest.approx([0.6, 0.1, 0.3])
    for shares in ({"d": 0.1}, {"a": 0}, {"a": np.nan}, {"a": 0.5, "b": 0.5}):
        with pytest.raises(InputError, match="--share"):
            Material(sets, shares=shares).set_shares()


def test_drawn_clutter_never_teaches_that_a_users_class_is_absent(tmp_path, monkeypatch):
    cv2.imwrite(str(path := tmp_path / "a.png"), np.full((300, 300, 3), (40, 90, 60), np.uint8))
    calls = []
    monkeypatch.setattr(Paster, "paste", lambda *_: (calls.append(1) or np.zeros((0, 4)), []))
    material = Material([labelled("cones", 1, path, "cone")], cutouts={"person": [RED_BAR]})
    source, rng, taught = CropSource(("person", "cone"), material), np.random.default_rng(0), {}
    for _ in range(30):
        calls.clear()
        crop = source.draw(rng)
        taught.setdefault(bool(calls), set()).add(bool(crop.taught[1]))
    assert taught == {True: {False}, False: {True}}
