"""The tracking stage: the tracker, the lock, and what ranging feeds back to them."""

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.config import Orientation
from aerial_track_range.tracking.ground import GroundMemory, motion_from_poses
from aerial_track_range.tracking.lock.appearance import Appearance
from aerial_track_range.tracking.lock.lock import Lock
from aerial_track_range.tracking.lock.status import Designation, Scene
from aerial_track_range.tracking.orientation import oriented
from aerial_track_range.tracking.tracker import Tracker
from aerial_track_range.tracking.tracks import Tracks


class TrackingStage:
    def __init__(self, settings: Settings, appearance: Appearance, photos: bool = False) -> None:
        self._appearance, self._photos = appearance, photos
        self._start(settings)

    def reset(self) -> None:
        self._start(self.tracker.settings)

    def _start(self, settings: Settings) -> None:
        self.tracker = Tracker(settings, self._photos)
        self.lock, self._ground = Lock(self.tracker, self._appearance), GroundMemory()
        self._terrain: TerrainState | None = None

    def retune(self, settings: Settings) -> None:
        """Takes over the settings that may change while a node runs."""
        self.tracker.settings = settings

    @property
    def locking(self) -> bool:
        """A lock needs the detector in every frame."""
        return self.tracker.settings.auto_lock or self.lock.status.state != "idle"

    def track_objects(
        self,
        frame: Frame,
        detections: Detections,
        now_from_before: Floats | None,
        terrain: TerrainState | None = None,
        choice: Designation | None = None,
    ) -> tuple[Tracks, Detections]:
        """The tracks, and the detections that none of them took.

        Camera motion is the features', else the poses', else the tracker finds it by itself.
        """
        motion, before, self._terrain = now_from_before, self._terrain, None
        if motion is None and before and terrain:
            motion = motion_from_poses(before, terrain)
        self._ground.compensate_camera_motion(motion)
        tracks = self.tracker.update(frame.stamp_ns, detections, motion, frame.size)
        owners = self.tracker.owners(len(detections))
        self.lock.update(Scene(frame.stamp_ns, frame.image, detections, owners, motion))
        if choice:
            self.lock.designate(choice)
        realtime = self.tracker.settings.preset == "realtime"
        most = Orientation.most_realtime if realtime else Orientation.most
        return oriented(self.lock.among(tracks), frame.image, most), detections[owners == 0]

    def apply_range_feedback(self, ids: Ints, positions_m: Floats, terrain: TerrainState) -> None:
        """Takes the last frame's terrain, and the places of its reliably ranged tracks."""
        self._terrain, alive = terrain, self.tracker.remembered()[0]
        self.tracker.shift_unseen(*self._ground.update(ids, positions_m, terrain, alive))
