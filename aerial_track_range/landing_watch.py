"""The landing watch with a chain of its own for objects and terrain."""

from aerial_track_range.common.arrays import Floats
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.landing.pad import PadFinder
from aerial_track_range.landing.zone_watch import Landing, PadPlace, Scene, ZoneWatch
from aerial_track_range.pipeline import Pipeline
from aerial_track_range.settings import Settings

__all__ = ["Landing", "LandingWatch", "PadPlace", "SceneMaker"]


class SceneMaker:
    """The tracker and the terrain stage. `latest` is of the last frame that was searched."""

    def __init__(self, settings: Settings) -> None:
        self.pipeline = Pipeline(settings)
        self.latest: Scene | None = None

    def add(self, frame: Frame, found: Detections | None) -> None:
        """A frame without detections was not searched, and gives only its sensors' readings."""
        if found is None:
            self.pipeline.mapper.navigation.add_measurements(frame.sensors)
        elif result := self.pipeline.process(frame, found):
            self.latest = Scene(frame.stamp_ns, result.objects.tracks, result.terrain)


class LandingWatch:
    def __init__(self, settings: Settings) -> None:
        self.settings, self._scenes = settings, SceneMaker(settings)
        self.stopwatch = self._scenes.pipeline.stopwatch
        self._watch = ZoneWatch(settings, self.stopwatch)

    @property
    def pads(self) -> PadFinder:
        return self._watch.pads

    def reset(self) -> None:
        """Forgets what blocked the zone, and a pad that was pointed to."""
        self._watch.reset()

    def process(
        self, frame: Frame, found: Detections | None, pad_at: Floats | None = None
    ) -> Landing | None:
        """None for a frame that came out of order. `pad_at` points to the pad in this frame.

        `found` is None for a frame that the detector skipped. The zone is judged in every frame.
        """
        self._scenes.add(frame, found)
        return self._watch.process(frame, self._scenes.latest, pad_at)
