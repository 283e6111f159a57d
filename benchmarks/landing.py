"""The landing watch on seeded descents over real ground, with real people and the bundled detector.

    python benchmarks/landing.py DATA [--descents 220] [--split report] [--cache FOLDER]
    python benchmarks/landing.py DATA --speed
    python benchmarks/landing.py DATA --peer

DATA holds the public sets that `landing_data.py` names. Videos are rendered into the cache once,
and the detector's boxes are kept there for as long as its files stay the same. --peer times the
shift, motion and anomaly steps against those of the dense-armor package.
"""

# The BLAS threads are set before NumPy is imported.
# ruff: noqa: E402
import argparse
import hashlib
import pickle
import time
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from aerial_track_range.common.threads import use_one_blas_thread

use_one_blas_thread()

import av
import cv2
import numpy as np
from landing_data import FAULT_FRAME, GROUND, LOOKALIKES, planned, rendered

from aerial_track_range import simulation
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.detector import BUNDLED_MODEL, Detector
from aerial_track_range.detection.schedule import Cadence
from aerial_track_range.frame import Frame
from aerial_track_range.landing.changes import ChangeDetector
from aerial_track_range.landing_watch import LandingWatch
from aerial_track_range.readers.formats.image_files import read_image
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.descent import descend
from aerial_track_range.simulation.landing_site import Descent, Site

SETTINGS = Settings(detector_threads=1)
FIRST_SEED = {"tune": 0, "report": 2200}
SMALLEST_PX, UNKNOWN_WITHIN_S = 8, 0.6


def digest(paths):
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:10]


@cache
def detector():
    return Detector(SETTINGS, skipping=True)


def searched(frames):
    """As the command does."""
    cadence = Cadence(SETTINGS.search_gap_s)
    return [detector().of(each) if cadence.due(each.stamp_ns) else None for each in frames]


def verdicts(frames, found):
    watch = LandingWatch(SETTINGS)
    return [watch.process(*pair).verdict for pair in zip(frames, found, strict=True)]


def accuracy(given):
    sources = [
        Path(simulation.__path__[0]) / f"{n}.py"
        for n in ("landing_site", "props", "view_faults", "waves")
    ]
    folder = given.cache / digest([*sources, Path(__file__).with_name("landing_data.py")])
    folder.mkdir(parents=True, exist_ok=True)
    model = digest(path for path in BUNDLED_MODEL.parent.iterdir() if path.is_file())
    first = FIRST_SEED[given.split] if given.first_seed is None else given.first_seed
    scores = defaultdict(list)
    for seed in range(first, first + given.descents):
        group, ground, site, fault = plan = planned(seed, given.lookalikes)
        if given.only and group not in given.only:
            continue
        video, sensors, across_px = rendered(given.data, given.split, plan, folder)
        with av.open(str(video)) as file:
            frames = [
                Frame(n + 1, n * NS // site.fps, each.to_ndarray(format="bgr24"), sensors[n])
                for n, each in enumerate(file.decode(video=0))
            ]
        if given.blind:
            found = [Detections.none()] * len(frames)
        else:
            if not (boxes := video.with_suffix(f".{model}.pickle")).exists():
                boxes.write_bytes(pickle.dumps(searched(frames)))
            found = pickle.loads(boxes.read_bytes())
        said = verdicts(frames, found)
        zones = np.array([each.zone for each in said])
        if site.obstacle:
            wrong = (zones == "clear")[across_px >= SMALLEST_PX]
        elif site.water:
            wrong = zones == "clear"
        elif fault:  # the last live frame is the one before the fault
            wrong = zones[FAULT_FRAME - 1 + round(UNKNOWN_WITHIN_S * site.fps) :] != "unknown"
        else:
            wrong = zones[site.fps :] != "clear"
        scores[group].append(wrong)
        if wrong.any():
            story = " ".join(dict.fromkeys("+".join(each.reasons) or "clear" for each in said))
            what = " ".join(filter(None, (group, ground, site.obstacle, site.pad, fault)))
            print(f"  seed {seed}, {what}: {wrong.sum()} frames wrong; {story}", flush=True)
    for group, rows in sorted(scores.items()):
        wrong, failed = np.concatenate(rows), sum(each.any() for each in rows)
        right = {
            "fault": "unknown",
            **dict.fromkeys(("obstacle", "smallest", *LOOKALIKES), "not clear"),
        }
        print(
            f"{group}: {right.get(group, 'clear')} in {1 - wrong.mean():.1%} of {len(wrong)} "
            f"frames; in every frame of {len(rows) - failed} of {len(rows)} descents"
        )


def speed(data):
    """Processor time for a frame of 1080p at 30 Hz, on one thread and without decoding."""
    name, x, y = GROUND["tune", "lawn"][0]
    ground = read_image(data / name)[y : y + 168, x : x + 168]
    plain = Site(1, size=(1920, 1080), fps=30, seconds=2.0)
    busy = replace(plain, pad="h_ring", own_shadow=True, obstacle="upright", navigation=True)
    for label, site in (("empty lawn", plain), ("pad, shadow, person, navigation", busy)):
        frames = [shot.frame for shot in Descent(site, ground).shots()]
        detector().of(frames[0])
        start = time.process_time()
        found = searched(frames)
        middle = time.process_time()
        verdicts(frames, found)
        search_ms, rest_ms = np.diff([start, middle, time.process_time()]) * 1000 / len(frames)
        print(f"{label}: detector {search_ms:.1f} ms, tracks, terrain and watch {rest_ms:.1f} ms")


def against_peer(data):
    from dense_armor.utility.vision.dense import DenseFlow, MotionMask
    from dense_armor.utility.vision.motion import GlobalMotion
    from dense_armor.utility.vision.scene import FrameAnomaly

    # The peer is set as in its own landing example.
    shift, mask, anomaly = GlobalMotion(), MotionMask(n_sigmas=4.0, dilation=0), FrameAnomaly()
    flow = DenseFlow(alpha=0.05, n_iter=30, use_jax=False, normalize_intensity=True)
    ours, taken = ChangeDetector(), []
    for index, shot in enumerate(
        descend(read_image(data / GROUND["tune", "lawn"][0][0]), 0, 45, True)
    ):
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


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("--descents", type=int, default=220, help="each 22 hold every kind")
parser.add_argument("--split", choices=FIRST_SEED, default="report")
parser.add_argument("--first-seed", type=int)
parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/aerial_track_range/landing")
parser.add_argument("--blind", action="store_true", help="as if the detector missed everything")
parser.add_argument("--lookalikes", action="store_true", help="water, camouflage, dark clothes")
parser.add_argument("--only", nargs="+", metavar="GROUP", help="such as downwash or pad")
parser.add_argument("--speed", action="store_true")
parser.add_argument("--peer", action="store_true")
given = parser.parse_args()
cv2.setNumThreads(1)
if given.peer:
    against_peer(given.data)
elif given.speed:
    speed(given.data)
else:
    accuracy(given)
