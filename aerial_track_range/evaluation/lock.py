"""Scores the lock: how often it is on its object, and how often on something else."""

from collections import Counter

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.boxes import iou
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.lookalikes import shots
from aerial_track_range.tracking.lock.appearance import Histograms
from aerial_track_range.tracking.lock.lock import Lock
from aerial_track_range.tracking.lock.status import Designation, LockStatus, Scene
from aerial_track_range.tracking.tracker import Tracker

_RIGHT_OVERLAP, _WRONG_OVERLAP = 0.3, 0.1


def verdict(status: LockStatus, truth: Floats) -> str:
    """A lock is right, loose or wrong by its overlap with the truth. Other states are named."""
    if status.state != "locked" or status.box is None:
        return "asking" if status.needs_redesignation else status.state
    fit = iou(status.box, truth)
    return "right" if fit >= _RIGHT_OVERLAP else "loose" if fit >= _WRONG_OVERLAP else "wrong"


def hostile_run(kind: str, seed: int) -> list[str]:
    """The verdict for each frame of a scene. The camera is still, so no features are followed."""
    tracker = Tracker(Settings())
    lock, verdicts = Lock(tracker, Histograms()), []
    for shot in shots(kind, seed):
        frame, found = shot.frame, shot.found
        tracker.update(frame.stamp_ns, found, None, frame.size)
        lock.update(Scene(frame.stamp_ns, frame.image, found, tracker.owners(len(found)), None))
        if frame.number == 1:
            lock.designate(Designation(box=shot.boxes[0]))
        verdicts.append(verdict(lock.status, shot.boxes[0]))
    return verdicts


def shares(verdicts: list[str]) -> dict[str, float]:
    return {name: count / len(verdicts) for name, count in Counter(verdicts).most_common()}
