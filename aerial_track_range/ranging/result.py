"""What comes out of the pipeline for one frame."""

from dataclasses import dataclass, field

from aerial_track_range.common.arrays import Floats
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.ranging.ranges import RangedTracks, Ranges
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.lock.status import LockStatus


@dataclass(frozen=True)
class Result:
    """`now_from_before` is how the ground moved in the image since the last frame, if known.

    `points` has a row for each pixel asked for in this frame, and is None if none ever is.
    `untracked` are the detections that no track with an id took. Unless the `detector_ran`,
    the objects and terrain are predicted from the last frame in which it did.
    """

    frame: Frame
    now_from_before: Floats | None
    objects: RangedTracks
    terrain: TerrainState
    points: Ranges | None = None
    lock: LockStatus = field(default_factory=LockStatus)
    untracked: Detections = field(default_factory=Detections.none)
    detector_ran: bool = True
