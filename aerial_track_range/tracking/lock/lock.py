"""Which object is locked, in what state, and under which id."""

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.tracking.config import Life, Locking
from aerial_track_range.tracking.lock.appearance import Appearance
from aerial_track_range.tracking.lock.status import Designation, LockStatus, Scene, State
from aerial_track_range.tracking.lock.target import Target
from aerial_track_range.tracking.tracker import Tracker
from aerial_track_range.tracking.tracks import Tracks

_LEAST_SIDE_PX = 3


class Lock:
    """The lock takes the object's id away from the tracker, which goes on following the object
    under a hidden one. So whatever the tracker does, the locked id passes to no other object."""

    def __init__(self, tracker: Tracker, appearance: Appearance) -> None:
        self._tracker, self._appearance = tracker, appearance
        self._scene: Scene | None = None
        self._target: Target | None = None
        self._id, self._picked_by, self._lost = 0, "", False

    def update(self, scene: Scene) -> None:
        self._scene, target, settings = scene, self._target, self._tracker.settings
        if target:
            patient = self.status.state != "tentative"
            target.update(scene, *self._tracker.remembered())
            unseen_ns = scene.stamp_ns - target.seen_ns
            if unseen_ns and not patient:
                self.release()
            elif unseen_ns > settings.lock_memory_s * NS:
                self._target, self._lost = None, True
        elif settings.auto_lock and (rows := np.flatnonzero(scene.owners)).size:
            row = _most_prominent(scene, rows)
            self._begin(scene, row, scene.detections.boxes[row], "automatic")

    def designate(self, choice: Designation) -> None:
        """Locks in the latest frame. A refusal leaves the present lock as it is."""
        if (scene := self._scene) is None:
            raise InputError("No image has arrived yet, so there is nothing to lock.")
        if self._target and choice.track_id == self._id:
            if self.status.state == "uncertain":
                raise InputError(f"Track {self._id} is only predicted. Point to the object itself.")
            self._picked_by = "operator"
            return
        row, box = _pointed_at(scene, choice)
        self._begin(scene, row, box, "operator")

    def release(self) -> None:
        """An object in sight goes on under its id, if the tracker has it on the same box."""
        if (target := self._target) and (scene := self._scene) and target.in_sight and target.owner:
            own = scene.owners == target.owner
            if (box_math.iou(scene.detections.boxes[own], target.box) > Locking.same_iou).any():
                scene.owners[own] = self._tracker.rename(target.owner, self._id)
        self._target, self._lost = None, False

    @property
    def status(self) -> LockStatus:
        if not (target := self._target):
            return LockStatus(needs_redesignation=self._lost)
        state: State = "locked" if target.in_sight else "uncertain"
        if (
            self._picked_by == "automatic"
            and target.seen_ns - target.first_ns < Locking.tentative_s * NS
        ):
            state = "tentative"
        return LockStatus(state, self._id, target.box, target.confused, self._picked_by)

    def among(self, tracks: Tracks) -> Tracks:
        """The frame's tracks, with the locked object in place of the tracker's own row for it."""
        if not (target := self._target) or not (scene := self._scene):
            return tracks
        box, unseen_ns = box_math.clipped(target.box, *scene.size), scene.stamp_ns - target.seen_ns
        hidden = (tracks.ids == target.owner) & tracks.coasting | (tracks.ids == self._id)
        if not unseen_ns:
            hidden |= (box_math.iou(tracks.boxes, box) > 0.5) & ~target.is_rival(tracks.ids)
            hidden |= (tracks.ids == target.owner) & (box_math.shared_area(tracks.boxes, box) > 0)
        angle = next(iter(tracks.edge_angle[hidden]), np.nan)
        tracks = tracks[~hidden]
        if target.confused or unseen_ns > Life.coast_s * NS or not box_math.areas(box):
            return tracks
        row = (self._id, box, target.score, target.name, not target.in_sight, angle)
        tracks = tracks.joined(Tracks(*(np.array([each]) for each in row)))
        return tracks[tracks.ids.argsort()]

    def _begin(self, scene: Scene, row: int | None, box: Floats, picked_by: str) -> None:
        """Pointing again at an object in sight keeps its id. Any other lock has another."""
        owner, old = 0 if row is None else int(scene.owners[row]), self._target
        if not (old and old.in_sight and box_math.iou(old.box, box) > Locking.same_iou):
            self.release()
            self._id = owner or self._tracker.new_id()
            if owner:
                scene.owners[row] = self._tracker.rename(owner, self._tracker.new_id())
        self._target = Target(self._appearance, scene, box, row)
        self._picked_by, self._lost = picked_by, False


def _most_prominent(scene: Scene, rows: Ints) -> int:
    """Sure, large and near the middle."""
    boxes = scene.detections.boxes[rows]
    off_centre = ((box_math.centres(boxes) / scene.size - 0.5) ** 2).sum(axis=1)
    merit = scene.detections.scores[rows] * box_math.areas(boxes) ** 0.25 * np.exp(-4 * off_centre)
    return int(rows[merit.argmax()])


def _pointed_at(scene: Scene, choice: Designation) -> tuple[int | None, Floats]:
    """The chosen detection and its box, or else no detection and the operator's own box."""
    boxes, (width, height) = scene.detections.boxes, scene.size
    if choice.box is not None:
        box = box_math.clipped(choice.box, width, height)
        if not (box_math.sizes(box) >= _LEAST_SIDE_PX).all():
            raise InputError(
                f"The box to lock needs sides of {_LEAST_SIDE_PX} px or more within the "
                f"{width}x{height} image."
            )
        fits = box_math.iou(boxes, box)
        if fits.max(initial=0) <= Locking.same_iou:
            return None, box
        row = int(fits.argmax())
    elif choice.pixel is not None:
        offsets = abs(choice.pixel - box_math.centres(boxes)) / (box_math.sizes(boxes) / 2 + 4)
        offsets = offsets.max(axis=1)
        if not (offsets <= 1).any():
            raise InputError("No object is detected at that pixel. Give a box to lock it anyway.")
        row = int(np.where(offsets <= 1, offsets - 2 * scene.detections.scores, np.inf).argmin())
    elif choice.track_id and choice.track_id in scene.owners:
        row = scene.owners.tolist().index(choice.track_id)
    else:
        raise InputError(f"Track {choice.track_id} is not detected in the latest image.")
    return row, boxes[row]
