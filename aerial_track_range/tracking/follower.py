"""The stages that need each video image: the one feature pass, the tracker and the lock."""

import logging

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.motion.features import Features
from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.ground import GroundMemory, motion_from_poses
from aerial_track_range.tracking.lock.appearance import Appearance, Embedding, Histograms
from aerial_track_range.tracking.lock.lock import Lock
from aerial_track_range.tracking.lock.status import Designation, Scene
from aerial_track_range.tracking.orientation import oriented
from aerial_track_range.tracking.tracker import Tracker
from aerial_track_range.tracking.tracks import Tracks

_VEHICLES_ORIENTED = {"accurate": 32, "realtime": 6}

_log = logging.getLogger(__name__)


class Follower:
    """For each frame: `track_features`, `track_objects`, and last `apply_range_feedback`.

    A frame up to a second old is dropped. An older one means a looped bag or a reset clock:
    it is passed on, and this and each later stage start again when they see time go back.
    """

    def __init__(self, settings: Settings) -> None:
        self._appearance: Appearance = Embedding(settings) if settings.lock_model else Histograms()
        self._warned = False
        self._start(settings)

    def reset(self) -> None:
        self._start(self.tracker.settings)

    def _start(self, settings: Settings) -> None:
        self._flow, self.tracker = FeatureFlow(settings), Tracker(settings)
        self.lock, self._ground = Lock(self.tracker, self._appearance), GroundMemory()
        self._last_ns: int | None = None
        self._terrain: TerrainState | None = None

    def admit(self, frame: Frame) -> bool:
        """False for a frame that is dropped."""
        if self._last_ns is not None and frame.stamp_ns <= self._last_ns:
            if self._last_ns - frame.stamp_ns <= NS:
                if not self._warned:
                    _log.warning("An image is not stamped later than the last; such are dropped.")
                self._warned = True
                return False
            self.reset()
        self._last_ns = frame.stamp_ns
        return True

    def track_features(
        self, frame: Frame, detections: Detections, hint: Floats | None = None
    ) -> Features | None:
        """None for a frame that is dropped. `hint` is the rough motion since the last one seen."""
        return (
            self._flow.update(frame, detections.likely_boxes, hint) if self.admit(frame) else None
        )

    def track_objects(
        self,
        frame: Frame,
        detections: Detections,
        features: Features,
        terrain: TerrainState | None = None,
        choice: Designation | None = None,
    ) -> Tracks:
        """Camera motion is the features', else the poses', else the tracker finds it by itself."""
        motion, before, self._terrain = features.now_from_before, self._terrain, None
        if motion is None and before and terrain:
            motion = motion_from_poses(before, terrain)
        self._ground.compensate_camera_motion(motion)
        tracks = self.tracker.update(frame.stamp_ns, detections, motion, frame.size)
        owners = self.tracker.owners(len(detections))
        self.lock.update(Scene(frame.stamp_ns, frame.image, detections, owners, motion))
        if choice:
            self.lock.designate(choice)
        most = _VEHICLES_ORIENTED[self.tracker.settings.preset]
        return oriented(self.lock.among(tracks), frame.image, most)

    def apply_range_feedback(self, ids: Ints, positions_m: Floats, terrain: TerrainState) -> None:
        """Takes the last frame's terrain, and the places of its reliably ranged tracks."""
        self._terrain, alive = terrain, self.tracker.remembered()[0]
        self.tracker.shift_unseen(
            *self._ground.apply_range_feedback(ids, positions_m, terrain, alive)
        )
