"""Goes over the zone for evidence: can it be seen, is all in it explained, has what came left?"""

from dataclasses import dataclass, field

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.classes import group_of
from aerial_track_range.common.clock import NS
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.changes import Changes
from aerial_track_range.landing.contrast import FAINT, contrast_scores
from aerial_track_range.landing.disturbance import Disturbance, DisturbanceFilter
from aerial_track_range.landing.marking_model import MarkingModel
from aerial_track_range.landing.markings import Marking, aligned, find_markings, padded
from aerial_track_range.landing.memory import Obstacle, ObstacleMemory, OccupancyMap
from aerial_track_range.landing.motion import area_opening
from aerial_track_range.landing.parallax import Height, Parallax
from aerial_track_range.landing.shadow import OwnShadow, ShadowRemoval
from aerial_track_range.landing.visibility import is_rigid, unseen
from aerial_track_range.landing.window import GroundMap, Window, bounding_box, dilate, reconstruct

# Less than a third of the smallest obstacle.
_LEAST_CELLS = 5
# How far beyond its outline a thing stands out, by the coarsest test.
_HALO_CELLS = 6
_SEARCH_EVERY_NS = NS // 4
# Of a detection's box. The strokes of an H fill a third of theirs, less when it lies askew.
_ON_MARKING, _SAME_BOX = 0.25, 0.3
# A detector draws a box up to this many times as long as a speck.
_SPECK_BOX = 2
# A change to more of the zone than this is the view being covered, rather than an arrival.
_COVERED = 0.25
# However long the gap before it, one frame shows a place empty for no longer than this.
_LONGEST_STEP_NS = NS // 5
_MOST_MARKINGS = 32
_PAD_SIZE = 2.5  # the most that a pad is wider than its H
# Waves come back into step now and then, for less than this.
_RIGID_AFTER_NS = NS


@dataclass(frozen=True)
class Findings:
    """`hidden` are the reasons why the zone cannot be seen. `objects` have been detected in it and
    not seen to leave. The masks are of the cells of `window`: `salient` is what is unexplained,
    and `explained` what would be but for the explanation that is its key."""

    hidden: tuple[str, ...] = ()
    objects: tuple[Obstacle, ...] = ()
    moving: bool = False
    arrived: bool = False
    unexplained: bool = False
    window: Window | None = None
    salient: Bools = field(default_factory=lambda: np.zeros((0, 0), bool))
    explained: dict[str, Bools] = field(default_factory=dict)


class ZoneInspector:
    """For each usable frame: `compensate_camera_motion`, then `update`."""

    def __init__(self) -> None:
        self.obstacles, self.parallax = ObstacleMemory(), Parallax()
        self._occupancy, self._shadow = OccupancyMap(), OwnShadow()
        self._markings: list[Marking] = []
        self._filter, self._last_ns, self._search_ns = DisturbanceFilter(), 0, 0
        self._rigid_from_ns = 0

    def compensate_camera_motion(self, now_from_before: Floats, size: tuple[int, int]) -> None:
        self._markings = [each.warped(now_from_before) for each in self._markings]
        self._shadow.compensate_camera_motion(now_from_before, np.divide(size, 2))
        for each in (self.obstacles, self.parallax, self._occupancy):
            each.compensate_camera_motion(now_from_before)

    def update(
        self,
        frame: Frame,
        window: Window,
        earlier: tuple[GroundMap, GroundMap],
        changes: Changes,
        pointed: Floats | None,
        height: Height | None,
    ) -> Findings:
        """`earlier` are the blocks of a window a moment ago and of the oldest one. `pointed` is
        the pixel of a pad that the user has just chosen."""
        now_ns, zone = frame.stamp_ns, window.zone
        step_ns, self._last_ns = min(now_ns - self._last_ns, _LONGEST_STEP_NS), now_ns
        seen, kept = Disturbance.of(changes, window, frame.size), self._occupancy.cells(window)

        # Take away what is explained, and see what still stands out.
        self._markings = aligned(self._markings, window)
        first = MarkingModel.of(window, self._markings)
        doubtful = kept | seen.moving | seen.new | changes.forgot | first.marked
        shade = self._shadow.update(now_ns, window, first, doubtful)
        paint, scores = self._scored(frame, window, shade, first, pointed)
        strong, faint, flat = _strong(scores), scores > FAINT, window.none()
        if height and (doubtful := strong | (kept & faint))[zone].any():
            flat = self.parallax.flat(window, doubtful, height)
        harmless = flat | shade.passed
        if paint is not first:  # a marking has stood out until now
            harmless |= dilate(paint.marked, _HALO_CELLS) & ~dilate(first.marked, _HALO_CELLS + 2)

        # Forget only what can be seen to have left.
        seen = seen.away_from(shade.mask)
        hidden = unseen(window, paint.marked, earlier[0])
        if not hidden and not is_rigid(window, earlier[1]):
            self._rigid_from_ns = now_ns + _RIGID_AFTER_NS
        hidden = hidden or ["flowing"] * (now_ns < self._rigid_from_ns)
        hidden = hidden or ["covered"] * bool(seen.new[zone].mean() > _COVERED)
        blind = shade.mask | bool(hidden)
        salient = self._occupancy.update(
            window, step_ns, strong & ~flat, faint & ~flat, blind, harmless
        )
        self.obstacles.update(window, step_ns, salient, blind)
        if self.obstacles.all and not hidden:
            self._dismiss(window, salient, paint.marked | flat, shade.mask)

        seen = self._filter.update(now_ns, seen, salient, paint.marked | flat)
        # Where most of the zone stands out, what changes may be whatever covers the lens.
        telling = salient[zone].mean() < 2 * _COVERED
        return Findings(
            tuple(hidden),
            tuple(s for s in self.obstacles.all if box_math.shared_area(s.box, window.zone_px)),
            bool(telling and seen.moving[zone].any()),
            bool(telling and seen.new[zone].any()),
            bool(salient[zone].any()),
            window,
            salient,
            {"marking": paint.marked, "own shadow": shade.mask, "flat": flat},
        )

    def _scored(
        self,
        frame: Frame,
        window: Window,
        shade: ShadowRemoval,
        paint: MarkingModel,
        pointed: Floats | None,
    ) -> tuple[MarkingModel, Floats]:
        """The contrast that the markings leave, after a search for more if any is too high."""
        scores = _contrast(window, shade, paint)
        due = frame.stamp_ns >= self._search_ns or pointed is not None
        if due and (strong := _strong(scores))[window.zone].any():
            if self._search(frame, window, strong, pointed):
                paint = MarkingModel.of(window, self._markings)
                scores = _contrast(window, shade, paint)
            self._search_ns = frame.stamp_ns + _SEARCH_EVERY_NS
        return paint, scores

    def _search(self, frame: Frame, window: Window, strong: Bools, pointed: Floats | None) -> bool:
        """Looks closely at the largest thing that stands out, or at the whole image if that runs
        out of the window. A marking that is not found again stays, as a shadow may lie on it."""
        inside = window.none()
        inside[window.zone] = True
        boxes = window.boxes(reconstruct(inside, dilate(strong, 2)))
        box = boxes[box_math.areas(boxes).argmax()]
        near = [
            each.box
            for each in self._markings
            if box_math.shared_area(padded(each.box, _PAD_SIZE), box)
        ]
        box = bounding_box(np.reshape([box, *(padded(each, _PAD_SIZE) for each in near)], (-1, 2)))
        rows, columns = window.part(box)
        if min(rows.start, columns.start) == 0 or np.any(
            (columns.stop, rows.stop) >= np.array(window.size)
        ):
            box = np.r_[0.0, 0, frame.size]
        found = find_markings(frame.image, padded(box), pointed, self._markings)
        others = [old for old in self._markings if not any(_same(old, new) for new in found)]
        self._markings = (found + others)[:_MOST_MARKINGS]
        return bool(found)

    def _dismiss(self, window: Window, salient: Bools, flat: Bools, shadow: Bools) -> None:
        """Drops the detections that lie on what is `flat` or on the shadow, where nothing else
        stands out. A person is dropped only if the box is that of a marking or of the shadow, since
        a person of the pad's own colour would stand out no more. A "car" the size of a paving
        stone is dropped too."""
        outlines = [*(each.box for each in self._markings), *window.boxes(shadow)]

        def harmless(each: Obstacle) -> bool:
            part = window.part(each.box)
            explained = (flat[part] | shadow[part]).mean() > _ON_MARKING
            fitting = any(box_math.iou(each.box, box) > _SAME_BOX for box in outlines)
            tiny = box_math.sizes(each.box).max() < _SPECK_BOX * window.speck_cells * window.cell_px
            person = group_of(each.name) == "person"
            excused = (explained and fitting) if person else (explained or tiny)
            return bool(excused and not salient[part].any())

        self.obstacles.all = [each for each in self.obstacles.all if not harmless(each)]


def _contrast(window: Window, shade: ShadowRemoval, paint: MarkingModel) -> Floats:
    cells, redrawn = paint.removed(shade.cells), paint.edges | shade.mask
    return contrast_scores(cells, paint.coated, redrawn, window.speck_cells)


def _strong(scores: Floats) -> Bools:
    return area_opening(scores > 1, _LEAST_CELLS)


def _same(old: Marking, new: Marking) -> bool:
    """A ring's two edges are nearer to each other than this only if it is too thin to see."""
    apart = abs(old.box - new.box).max()
    return bool(apart < 4 + 0.01 * box_math.sizes(new.box).max())
