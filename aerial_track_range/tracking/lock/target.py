"""What is known of the locked object, and the rule for recognising it in a frame."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.tracking.config import Locking
from aerial_track_range.tracking.lock.appearance import Appearance
from aerial_track_range.tracking.lock.gate import Gate
from aerial_track_range.tracking.lock.patch import Patch
from aerial_track_range.tracking.lock.status import Scene


@dataclass(frozen=True)
class Candidate:
    """`row` is the detection's. It is None where the patch was found, with that `correlation`."""

    box: Floats
    descriptor: Floats
    row: int | None
    correlation: float = 1.0


class Target:
    """Objects seen beside it are its rivals. One that enters its motion gate is a suspect until the
    two are told apart. A suspect that looks like it makes the target `confused` for good, since
    motion alone cannot prove who came out where. `owner` is the tracker's id for the target."""

    def __init__(self, appearance: Appearance, scene: Scene, box: Floats, row: int | None) -> None:
        self._appearance, self._patch = appearance, Patch(scene.image, box)
        self._template = appearance.describe(scene.image, box[None])[0]
        self._usual, self._hits = Locking.alike[1], 1
        self._gate = Gate(box)
        self._rivals: dict[int, Floats] = {}
        self._suspects: dict[int, Floats] = {}
        self._votes: dict[str, float] = {}
        self.first_ns = self.seen_ns = self._trusted_ns = self._stamp_ns = scene.stamp_ns
        self.confused, self.score, self.owner = False, 1.0, 0
        self._record_hit(scene, row)

    @property
    def box(self) -> Floats:
        return self._gate.box

    @property
    def name(self) -> str:
        return max(self._votes, key=self._votes.__getitem__, default="object")

    @property
    def in_sight(self) -> bool:
        """After a long miss, one sighting is not enough."""
        return self.seen_ns == self._stamp_ns >= self._trusted_ns

    def is_rival(self, ids: Ints) -> Bools:
        return np.isin(ids, [each for each in self._rivals if each != self.owner])

    def update(self, scene: Scene, ids: Ints, boxes: Floats) -> None:
        """`ids` and `boxes` are of all that the tracker remembers, seen or not."""
        step_ns, self._stamp_ns = scene.stamp_ns - self._stamp_ns, scene.stamp_ns
        self._gate.predict(step_ns / NS, scene.now_from_before)
        self._rivals = {each: self._rivals[each] for each in ids.tolist() if each in self._rivals}
        close = [each for each in ids[self._gate.holds(boxes)].tolist() if each in self._rivals]
        self._suspects |= {each: self._rivals[each] for each in close}
        unlike = (1 - descriptor @ self._template for descriptor in self._suspects.values())
        self.confused |= bool(min(unlike, default=1) < self._limit(Locking.alike))
        if self.confused:
            return
        self._patch.compensate_camera_motion(scene.stamp_ns, scene.now_from_before)
        nearby = self._nearby(scene)
        if candidate := self._choose(scene, nearby):
            self._suspects = {each: self._suspects[each] for each in close}
            self._accept(scene, candidate, step_ns)
            self._meet_rivals(scene, candidate, nearby)
        self._patch.remember(scene.stamp_ns, scene.image, self.box)

    def _limit(self, rule: tuple[float, float]) -> float:
        return min(rule[0] * self._usual + rule[1], Locking.most_unlike)

    def _nearby(self, scene: Scene) -> list[Candidate]:
        boxes = scene.detections.boxes
        apart = np.linalg.norm(box_math.centres(boxes) - box_math.centres(self.box), axis=1)
        watched = (apart < Locking.watched * max(box_math.sizes(self.box))) | self._gate.holds(
            boxes
        )
        rows = np.flatnonzero(watched)[
            apart[watched].argsort(kind="stable")[: Locking.most_watched]
        ]
        if not len(rows):
            return []
        descriptors = self._appearance.describe(scene.image, boxes[rows])
        return list(map(Candidate, boxes[rows], descriptors, rows.tolist()))

    def _choose(self, scene: Scene, nearby: list[Candidate]) -> Candidate | None:
        fitting = [each for each in nearby if self._fits(each)]
        sure = [each for each in fitting if scene.detections.scores[each.row] >= Locking.sure_score]
        if not sure:  # a weak box is often of a part, so it must agree with the patch
            patch = self._by_patch(scene)
            box, least = (patch.box, Locking.agreeing_iou) if patch else (self.box, 0.5)
            return next((e for e in fitting if box_math.iou(e.box, box) > least), patch)
        best = max(
            sure, key=lambda e: e.descriptor @ self._template + box_math.iou(e.box, self.box) / 5
        )
        margin = self._limit(Locking.alike) - self._usual
        self.confused = any(
            (best.descriptor - other.descriptor) @ self._template < margin
            and _apart(best.box, other.box)
            for other in sure
        )
        return None if self.confused else best

    def _by_patch(self, scene: Scene) -> Candidate | None:
        box, correlation = self._patch.find(scene.image, self.box, self._gate.sigma_px)
        shown = box_math.areas(box_math.clipped(box, *scene.size)) / box_math.areas(box)
        if correlation < Locking.least_correlation or shown < 0.5:
            return None
        if self._patch.as_ground(scene.image, box) > correlation:
            return None
        descriptor = self._appearance.describe(scene.image, box[None])[0]
        candidate = Candidate(box, descriptor, None, correlation)
        return candidate if self._fits(candidate) else None

    def _fits(self, candidate: Candidate) -> bool:
        """It passes the gate, and is clearly more like the target than like any suspect."""
        others = (
            (1 - candidate.descriptor @ descriptor) / Locking.alike[0]
            for descriptor in self._suspects.values()
        )
        alike = 1 - candidate.descriptor @ self._template < min(
            [self._limit(Locking.match), *others]
        )
        return bool(alike) and self._gate.admits(candidate.box)

    def _accept(self, scene: Scene, candidate: Candidate, step_ns: int) -> None:
        self._gate.update(candidate.box, detected=candidate.row is not None)
        if scene.stamp_ns - self.seen_ns > Locking.long_miss_s * NS + step_ns:
            self._trusted_ns = scene.stamp_ns + round(Locking.confirming_s * NS)
        self.seen_ns = scene.stamp_ns
        self._record_hit(scene, candidate.row)
        if self._suspects or candidate.correlation < Locking.clean_correlation:
            return  # something else may be in its box
        self._hits += 1
        share = max(-np.expm1(-step_ns / NS / Locking.memory_s), 1 / self._hits)
        self._usual += share * (1 - candidate.descriptor @ self._template - self._usual)
        self._template = unit(self._template + share * (candidate.descriptor - self._template))
        settles_s = Locking.patch_settles_s[candidate.row is None]
        self._patch.learn(scene.image, candidate.box, min(step_ns / NS / settles_s, 1))

    def _record_hit(self, scene: Scene, row: int | None) -> None:
        if row is not None:
            self.score, self.owner = float(scene.detections.scores[row]), int(scene.owners[row])
            name = str(scene.detections.classes[row])
            self._votes[name] = self._votes.get(name, 0) + self.score

    def _meet_rivals(self, scene: Scene, own: Candidate, nearby: list[Candidate]) -> None:
        for each in nearby:
            owner, score = int(scene.owners[each.row]), scene.detections.scores[each.row]
            if owner and score > Locking.rival_score and _apart(own.box, each.box):
                before = self._rivals.get(owner, each.descriptor)
                self._rivals[owner] = unit(2 * before + each.descriptor)


def _apart(a: Floats, b: Floats) -> bool:
    """A box that lies much within another may be a second box of the same object."""
    smaller = min(box_math.areas(a), box_math.areas(b))
    return bool(box_math.shared_area(a, b) < Locking.most_shared * smaller)
