import json

import av
import cv2
import numpy as np
import pytest

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.labels.search import read_sets

BOXES, CLASSES = [[20, 10, 60, 30], [100, 50, 110, 80]], ["car", "person"]
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}],
    "categories": [{"id": 3, "name": "Car"}, {"id": 1, "name": "person"}],
    "annotations": [
        {"image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 20]},
        {"image_id": 7, "category_id": 1, "bbox": [100, 50, 10, 30], "iscrowd": 0},
    ],
}
SHAPES = [
    {"label": "car", "shape_type": "rectangle", "points": [[60, 10], [20, 30]]},
    {"label": "Person ", "shape_type": "polygon", "points": [[100, 50], [110, 60], [104, 80]]},
    {"label": "note", "shape_type": "point", "points": [[5, 5]]},
]
YOLO = "1 0.2 0.2 0.2 0.2\n\n0 0.5 0.5 0.55 0.5 0.55 0.8 0.5 0.8\n"
# The folder of the images, and the other files.
FORMATS = {
    "table": (
        "images",
        {
            "boxes.csv": "Image;X1;Y1;X2;Y2;Class\n"
            "a.jpg;20;10;60;30,0;car\na.jpg;100;50;110;80;people"
        },
    ),
    "labelme": (
        ".",
        {
            "a.json": json.dumps({"imagePath": ".\\a.jpg", "shapes": SHAPES}),
            "b.json": json.dumps({"imagePath": "b.jpg", "shapes": []}),
        },
    ),
    "yolo": (
        "images/train",
        {"labels/train/a.txt": YOLO, "data.yaml": "names:\n  0: pedestrian\n  1: car\n"},
    ),
    "yolo side by side": (".", {"a.txt": YOLO, "classes.txt": "person\ncar\n"}),
    "coco": ("train2017", {"annotations/instances_train2017.json": json.dumps(COCO)}),
    "coco with text": (".", {"a.json": json.dumps(COCO).replace('crowd": 0', 'crowd": "0"')}),
    "coco beside": ("train", {"train/_annotations.coco.json": json.dumps(COCO)}),
    "visdrone": ("images", {"annotations/a.txt": "20,10,40,20,1,4,0,0,\n100,50,10,30,1,2,0,1\n"}),
}


def write_set(root, images, files, **saving):
    (root / images).mkdir(parents=True, exist_ok=True)
    for name in ("a.jpg", "b.jpg"):
        cv2.imwrite(str(root / images / name), np.zeros((100, 200, 3), np.uint8))
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, **saving)


@pytest.mark.parametrize("saving", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_labels(tmp_path, name, saving):
    write_set(tmp_path, *FORMATS[name], **saving)
    (labelled,) = read_sets(tmp_path)
    first, second = labelled.images
    assert first.boxes == pytest.approx(np.array(BOXES))
    assert first.classes.tolist() == CLASSES
    assert (second.path.name, len(second.boxes), labelled.held_out) == ("b.jpg", 0, False)


@pytest.mark.parametrize(
    "files, said",
    [
        ({"a.txt": "0 20 10 40 20", "classes.txt": "car"}, r"a.txt, line 1: '0 20 10 40 20'"),
        ({"a.txt": "\n5 .5 .5 .1 .1", "classes.txt": "car"}, "line 2"),
        ({"a.txt": "0 .5 .5 .1 .1"}, "no data.yaml or classes.txt"),
        ({"a.json": '{"imagePath": "a.jpg", "shapes": ['}, "a.json is not a whole labelme"),
        ({"c.json": '{"imagePath": "c.jpg", "shapes": []}'}, "c.jpg, which does not exist"),
        ({}, "not a folder of labelled images"),
    ],
)
def test_broken_labels_are_refused_by_name(tmp_path, files, said):
    write_set(tmp_path / "a" / "b" / "c", ".", files)
    with pytest.raises(InputError, match=said):
        read_sets(tmp_path / "a" / "b" / "c")


def write_clip(path, kind):
    """Twenty frames, whose brightness gives their number, and a box in each."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("h264", 10, width=64, height=48)
        for number in range(1, 21):
            image = np.full((48, 64, 3), 10 * number, np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        video.mux(stream.encode(None))
    rows = (f"{number},{number},5,{number + 20},25,{kind}" for number in range(1, 21))
    path.with_suffix(".csv").write_text("\n".join(["frame,x1,y1,x2,y2,class", *rows]))


def test_a_dataset_is_split_by_video_with_each_class_on_both_sides(tmp_path, command):
    for index in range(10):
        write_clip(tmp_path / f"clip{index}.mp4", ("kite", "boat")[index % 2])
    command("dataset", tmp_path, "--out", tmp_path / "set", "--every", 7)
    train, val = read_sets(tmp_path / "set")
    clips = [{item.path.name[:5] for item in each.images} for each in (train, val)]
    assert (len(clips[0]), len(clips[1]), clips[0] & clips[1]) == (8, 2, set())
    assert train.names == val.names == ("boat", "kite")
    assert (train.held_out, val.held_out) == (False, True)
    for item, number in zip(val.images, (1, 8, 15) * 2, strict=True):
        assert item.boxes.tolist() == [[number, 5, number + 20, 25]]
        assert cv2.imread(str(item.path)).mean() == pytest.approx(10 * number, abs=4)
    again = command("dataset", tmp_path / "clip3.mp4", "--out", tmp_path / "set", status=2)
    assert "already exists" in again.stderr


def test_proposals_are_marked_unchecked(tmp_path, command):
    command("simulate", "--out", tmp_path / "flight", "--seconds", 1)
    done = command("dataset", tmp_path / "flight" / "bag", "--out", tmp_path / "set")
    assert "none is held out" in done.stdout
    (labelled,) = read_sets(tmp_path / "set")
    assert all(len(item.boxes) and not item.checked for item in labelled.images)
