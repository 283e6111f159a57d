"""The landing watch on seeded descents over real photographs, and its time against dense-armor's.

    python benchmarks/landing.py PHOTOS [--peer]

Each photo gives an empty descent and one with a person. The detector is left out, so that only the
three steps see the person, who is a drawn ellipse. --peer needs the dense-armor package.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.detection.detections import Detections
from aerial_track_range.images import read_image
from aerial_track_range.landing.changes import ChangeFinder
from aerial_track_range.landing_watch import LandingWatch
from aerial_track_range.recordings.photos import photos_in
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.descent import FPS, descend, in_middle_half


def watched(picture, seed, walker):
    watch = LandingWatch(Settings(features=64, feature_side_px=64))
    return [
        (s, watch.process(s.frame, Detections.none())) for s in descend(picture, seed, 75, walker)
    ]


def accuracy(photos, first_seed):
    errors, clear, delays, held = [], [], [], []
    for seed, path in enumerate(photos, start=first_seed):
        empty, entered = (watched(read_image(path), seed, walker) for walker in (False, True))
        errors += [np.linalg.norm(r.shift_px - s.shift_px) for s, r in empty[1:] + entered[1:]]
        clear.append(np.mean([result.verdict.zone == "clear" for _, result in empty[FPS:]]))
        first = next(index for index, (s, _) in enumerate(entered) if in_middle_half(s.person))
        blocked = [result.verdict.zone == "blocked" for _, result in entered[first:]]
        delays.append([*blocked, True].index(True))
        held.append(all(blocked[3:]))
    print(
        f"shift error: mean {np.nanmean(errors):.3f} px; {np.isnan(errors).sum()} frames had none"
    )
    print(f"empty and clear after 1 s: {np.mean(clear):.1%}, worst descent {min(clear):.1%}")
    print(f"frames until blocked: {delays}; stayed blocked in {sum(held)} of {len(held)}")


def times(photo):
    from dense_armor.utility.vision.dense import DenseFlow, MotionMask
    from dense_armor.utility.vision.motion import GlobalMotion
    from dense_armor.utility.vision.scene import FrameAnomaly

    # The peer is set as in its own landing example.
    shift, mask, anomaly = GlobalMotion(), MotionMask(n_sigmas=4.0, dilation=0), FrameAnomaly()
    flow = DenseFlow(alpha=0.05, n_iter=30, use_jax=False, normalize_intensity=True)
    ours, taken = ChangeFinder(), []
    for index, shot in enumerate(descend(read_image(photo), 0, 45, True)):
        grey = cv2.cvtColor(shot.frame.image, cv2.COLOR_BGR2GRAY) / 255
        start = time.process_time()
        ours.update(shot.frame.stamp_ns, shot.frame.image, np.zeros((0, 4)))
        middle = time.process_time()
        shift.transform_one({"array": grey})
        field = flow.transform_one({"array": grey})
        for step in (shift, flow):
            step.learn_one({"array": grey})
        if index < 20:
            anomaly.learn_one({"frame": grey})
            continue
        mask.transform_one(field)
        anomaly.transform_one({"frame": grey})
        taken.append((middle - start, time.process_time() - middle))
    own, peer = 1000 * np.mean(taken, axis=0)
    print(f"three steps: {own:.1f} ms, dense-armor {peer:.0f} ms, {peer / own:.0f} times faster")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("--peer", action="store_true")
parser.add_argument("--first-seed", type=int, default=200, help="lower ones were developed on")
given = parser.parse_args()
cv2.setNumThreads(1)
if given.peer:
    times(photos_in(given.photos)[0])
else:
    accuracy(photos_in(given.photos), given.first_seed)
