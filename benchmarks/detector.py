"""The detector's time against YOLO26n's, and what it finds in real clips and in empty scenes.

    python benchmarks/detector.py DATA

DATA holds `video/`, `flights/beach/photos` and `detection/val/visdrone`. It needs the ultralytics
package, from which YOLO26n is built untrained: weights do not change its time.
"""

import os
import statistics
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.classes import group_of
from aerial_track_range.detection.detections import USUAL_SCORE
from aerial_track_range.detection.detector import Detector
from aerial_track_range.geometry.boxes import overlap
from aerial_track_range.images import read_image
from aerial_track_range.onnx_model import OnnxModel
from aerial_track_range.recordings.tables import read_table
from aerial_track_range.recordings.video import Video
from aerial_track_range.settings import Settings

PRESETS = ("accurate", "realtime")
WITHOUT_CARS_OR_PEOPLE = ("0018", "0019", "0020", "0021", "0022", "0023")


def times(data):
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    from ultralytics import YOLO

    images = map(read_image, sorted((data / "detection/val/visdrone/images").iterdir()))
    images = [image for image in images if image.shape[1] == 1920]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        path = YOLO("yolo26n.yaml").export(format="onnx", imgsz=(544, 960), simplify=False)
        bare, blank = OnnxModel(Path(path), 1, False), np.zeros((1, 3, 544, 960), np.float32)
        runners = {
            "YOLO26n at 960": Detector(Settings(model=path)).detect,
            "its network alone": lambda _: bare.run({"images": blank}),
            **{preset: Detector(Settings(preset=preset)).detect for preset in PRESETS},
        }
    cv2.setNumThreads(1)
    taken = {name: [] for name in runners}
    for image in images * 10:
        for name, runner in runners.items():
            start = time.perf_counter()
            runner(image)
            taken[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(each) for name, each in taken.items()}
    for name, seconds in medians.items():
        print(f"{name}: {seconds * 1e3:.1f} ms, {seconds / medians['YOLO26n at 960']:.2f}")


def clips(data, detector):
    """The share of frames with a box of the right group that overlaps the label by half."""
    for path in sorted((data / "video").glob("*.mp4")):
        table = read_table(path.with_suffix(".csv"), ("frame", "class"))
        truth = dict(zip(table.frames(), table.numbers("x1", "y1", "x2", "y2"), strict=True))
        group, fits = group_of(table.text("class")[0]), []
        for frame in Video(path, Settings()).frames():
            if frame.number in truth:
                found = detector.of(frame)
                boxes = found.boxes[np.array([group_of(n) == group for n in found.classes], bool)]
                fits.append(overlap(boxes, truth[frame.number]).max(initial=0))
        shares = [np.mean(np.array(fits) >= least) for least in (0.5, 0.3)]
        print(f"  {path.stem}: found in {shares[0]:.1%}; at an overlap of 0.3, {shares[1]:.1%}")


def main(data):
    times(data)
    for preset in PRESETS:
        print(preset)
        detector = Detector(Settings(preset=preset, min_score=USUAL_SCORE))
        clips(data, detector)
        photos = (data / f"flights/beach/photos/DJI_{n}.JPG" for n in WITHOUT_CARS_OR_PEOPLE)
        print("  false boxes among trees:", [len(detector.detect(read_image(p))) for p in photos])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
