"""Fits the weights of a track's confidence, and shows how well those in use are calibrated.

    python benchmarks/confidence.py LABELLED...

Labelled video is scarce, so each labelled image is made into a short clip: the camera pans, turns
and zooms over it, with fresh noise in each frame. The images and labels are real, and the motion is
simulated. Nothing is ranged, so this covers the scores and the history, not size or motion.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from aerial_track_range.common.classes import IGNORED, group_of, groups_of
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detector import Detector
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.features import warp
from aerial_track_range.ranging.confidence import WEIGHTS, history_terms
from aerial_track_range.readers.formats.image_files import read_image
from aerial_track_range.readers.labels.search import read_sets
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.tracker import Tracker

VIEW, STEP_S, FRAMES, IMAGES_A_SET = np.array([640, 416]), 0.2, 12, 30


def clip(image, rng):
    """Each frame, and the homography to it from the image."""
    size = np.array(image.shape[1::-1])
    start, end = rng.uniform(0.3, 0.7, (2, 2)) * size
    scale, zoom, turn = min(1280 / size.max(), 1), rng.normal(0, 0.15), rng.normal(0, 6)
    for index, share in enumerate(np.linspace(0, 1, FRAMES)):
        centre = start + share * (end - start).clip(-250, 250)
        affine = cv2.getRotationMatrix2D(centre, turn * share, scale * np.exp(zoom * share))
        affine[:, 2] += VIEW / 2 - centre
        seen = cv2.warpAffine(image, affine, VIEW.tolist(), borderValue=(114,) * 3)
        seen = (
            (seen + 2 * rng.standard_normal(seen.shape, np.float32)).clip(0, 255).astype(np.uint8)
        )
        yield Frame(index + 1, round(index * STEP_S * NS), seen), np.vstack([affine, (0, 0, 1)])


def tracks_of(item, groups, detector, rng):
    """For each track that can be judged: its mean score, its seconds seen, and if it is real."""
    tracker, before, sightings = Tracker(Settings()), None, {}
    for frame, view_from_image in clip(read_image(item.path), rng):
        motion = None if before is None else view_from_image @ np.linalg.inv(before)
        tracks, before = (
            tracker.update(frame.stamp_ns, detector.of(frame), motion, frame.size),
            view_from_image,
        )
        tracks = tracks[~tracks.coasting]
        centres = warp(np.linalg.inv(view_from_image), box_math.centres(tracks.boxes))
        for number, name, score, centre in zip(
            tracks.ids, tracks.classes, tracks.scores, centres, strict=True
        ):
            under = item.classes[box_math.holds(item.boxes, centre)]
            real = group_of(name) in groups_of(under)
            if real or (group_of(name) in groups and not np.isin(under, IGNORED).any()):
                sightings.setdefault(number, []).append((score, real))
    for rows in sightings.values():
        score, real = np.mean(rows, axis=0)
        yield score, len(rows) * STEP_S, real >= 0.5


def main(folders):
    detector, rng, rows = Detector(Settings()), np.random.default_rng(0), []
    for labelled in (each for folder in folders for each in read_sets(Path(folder))):
        groups = groups_of(labelled.names or detector.classes)
        for index in rng.permutation(len(labelled.images))[:IMAGES_A_SET]:
            rows += tracks_of(labelled.images[index], groups, detector, rng)
    scores, seen_s, real = np.array(rows).T
    terms, sign = history_terms(scores, seen_s), 2 * real - 1
    fitted = minimize(lambda w: -log_expit(sign * (terms @ w)).sum(), np.zeros(3)).x
    print(f"{len(real)} tracks, {real.mean():.0%} real; weights that fit them: {fitted.round(2)}")
    confidence = expit(terms @ WEIGHTS)
    bands = np.digitize(confidence, (0.5, 0.7, 0.9, 0.97))
    for held in (bands == band for band in np.unique(bands)):
        print(
            f"{held.sum():5} tracks at {confidence[held].mean():.2f}: {real[held].mean():.2f} real"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
