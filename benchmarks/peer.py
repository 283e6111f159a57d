"""The usual pipeline: YOLO26n in ONNX Runtime, overlapped with BoT-SORT from ultralytics.

The network is built untrained, which costs the same, so its tracker is given recorded boxes.
"""

import os
import queue
import threading
import time
from contextlib import chdir
from pathlib import Path

import av
import cv2
import numpy as np

from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.detection.onnx_model import OnnxModel

# The network's width, the stride between searched frames, and the shrinking for camera motion.
SETTINGS = {"accurate": (960, 1, 2), "realtime": (640, 2, 8)}


class Peer:
    def __init__(self, preset, work, threads):
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
        from ultralytics import YOLO

        self.width, self.stride, self.shrink = SETTINGS[preset]
        self.height = -(-self.width * 9 // 16 // 32) * 32
        if not (path := work / f"yolo26n-{self.width}.onnx").exists():
            with chdir(work):
                size = self.height, self.width
                Path(YOLO("yolo26n.yaml").export(format="onnx", imgsz=size, simplify=False)).rename(
                    path
                )
        self.model = OnnxModel(path, threads, False)

    def run(self, video, given):
        """Frames a second, and milliseconds a frame by stage. Skipped frames are only decoded."""
        from ultralytics.engine.results import Boxes
        from ultralytics.trackers import BOTSORT
        from ultralytics.trackers.utils.gmc import GMC
        from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

        tracker = BOTSORT(IterableSimpleNamespace(**YAML.load(ROOT / "cfg/trackers/botsort.yaml")))
        tracker.gmc = GMC("sparseOptFlow", self.shrink)
        stopwatch, decoded, searched = Stopwatch(), queue.Queue(4), queue.Queue(4)
        self.frames, start = 0, time.perf_counter()
        threading.Thread(target=self._read, args=(video, decoded, stopwatch)).start()
        threading.Thread(target=self._search, args=(decoded, searched, stopwatch)).start()
        for number, image in iter(searched.get, None):
            with stopwatch("tracking"):
                found = given.at(number)
                rows = np.c_[found.boxes, found.scores, np.zeros(len(found))].astype(np.float32)
                tracker.update(Boxes(rows, image.shape[:2]), image)
        fps = self.frames / (time.perf_counter() - start)
        return fps, {stage: 1000 * s / self.frames for stage, s in stopwatch.seconds.items()}

    def _read(self, video, decoded, stopwatch):
        with av.open(str(video)) as container:
            pictures = container.decode(video=0)
            while True:
                with stopwatch("reading"):
                    if (picture := next(pictures, None)) is None:
                        break
                    wanted, self.frames = self.frames % self.stride == 0, self.frames + 1
                    image = picture.to_ndarray(format="bgr24") if wanted else None
                if wanted:
                    decoded.put((self.frames, image))
        decoded.put(None)

    def _search(self, decoded, searched, stopwatch):
        for number, image in iter(decoded.get, None):
            with stopwatch("detection"):
                small = cv2.resize(image, (self.width, self.width * 9 // 16))
                small = cv2.copyMakeBorder(small, 0, self.height - len(small), 0, 0, 0)
                self.model.run({"images": cv2.dnn.blobFromImage(small, 1 / 255, swapRB=True)})
            searched.put((number, image))
        searched.put(None)
