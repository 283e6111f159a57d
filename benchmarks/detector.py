"""The detector's time against YOLO26n's, and what its second look costs.

    python benchmarks/detector.py DATA [EARLIER]

DATA holds `video/` and `detection/val/visdrone`. It needs the ultralytics
package, from which YOLO26n is built untrained: weights do not change its time. EARLIER is
another of our models, to be timed beside these without a verifier.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import chdir
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.detection.detector import BUNDLED_MODEL, Detector
from aerial_track_range.detection.onnx_model import OnnxModel
from aerial_track_range.readers.formats.image_files import read_image
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings

PRESETS = ("accurate", "realtime")
VIDEO_FRAMES = 40


def times(data, alone):
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    from ultralytics import YOLO

    images = map(read_image, sorted((data / "detection/val/visdrone/images").iterdir()))
    images = [image for image in images if image.shape[1] == 1920]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        path = YOLO("yolo26n.yaml").export(format="onnx", imgsz=(544, 960), simplify=False)
        bare, blank = OnnxModel(Path(path), 1, False), np.zeros((1, 3, 544, 960), np.float32)
        runners = {
            "YOLO26n at 960": Detector(Settings(model=path, detector_threads=1)).detect,
            "its network alone": lambda _: bare.run({"images": blank}),
            **{name: Detector(settings).detect for name, settings in alone.items()},
            **{
                preset: Detector(Settings(preset=preset, detector_threads=1)).detect
                for preset in PRESETS
            },
        }
    taken = {name: [] for name in runners}
    for image in images * 5:
        for name, runner in runners.items():
            start = time.thread_time()
            runner(image)
            taken[name].append(time.thread_time() - start)
    medians = {name: statistics.median(each) for name, each in taken.items()}
    for name, seconds in medians.items():
        print(f"{name}: {seconds * 1e3:.1f} ms, {seconds / medians['YOLO26n at 960']:.2f}")


def in_video(data, alone):
    """Each clip's frames go in order to every detector, so that the second looks are shared."""
    chosen = {"both looks": Settings(detector_threads=1), **alone}
    taken = {name: [] for name in chosen}
    for path in sorted((data / "video").glob("*.mp4")):
        detectors = list(map(Detector, chosen.values()))
        for frame in islice(Video(path, Settings()).frames(), VIDEO_FRAMES):
            assert frame.image.size  # converted here, outside the timing
            for seconds, detector in zip(taken.values(), detectors, strict=True):
                start = time.thread_time()
                detector.of(frame)
                seconds.append(time.thread_time() - start)
    for name, seconds in taken.items():
        print(f"video, {name}: {statistics.mean(seconds) * 1e3:.1f} ms")


def main(data, earlier=None):
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        # Away from its verifier, a model has no second look.
        models = {"the first look alone": BUNDLED_MODEL, "the earlier model": earlier}
        alone = {
            name: Settings(model=shutil.copy(model, f"{folder}/{name}.onnx"), detector_threads=1)
            for name, model in models.items()
            if model
        }
        times(Path(data), alone)
        in_video(Path(data), alone)


if __name__ == "__main__":
    main(*sys.argv[1:])
