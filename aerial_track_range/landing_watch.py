"""The landing watch with a chain of its own for objects and terrain."""

from dataclasses import replace

from aerial_track_range.common.arrays import Floats
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.landing.pad import PadFinder
from aerial_track_range.landing.zone_watch import Landing, PadPlace, Scene, ZoneWatch
from aerial_track_range.readers.resources import open_pipeline
from aerial_track_range.settings import Settings

__all__ = ["Landing", "LandingWatch", "PadPlace", "SceneMaker"]


class SceneMaker:
    """The pipeline, for a caller that runs the detector when it chooses.

    `latest` is of the last frame that came with detections.
    """

    def __init__(self, settings: Settings) -> None:
        self._given: list[Detections] = []
        every_frame = replace(settings, search_every_s=0)
        self.pipeline = open_pipeline(every_frame, lambda _: self._given.pop())
        self.latest: Scene | None = None

    def add(self, frame: Frame, detections: Detections | None) -> None:
        if detections is None:
            self.pipeline.mapper.add_measurements(frame.sensors)
            return
        self._given = [detections]
        if result := self.pipeline.step(frame):
            self.latest = Scene(frame.stamp_ns, result.objects.tracks, result.terrain)


class LandingWatch:
    def __init__(self, settings: Settings) -> None:
        self.settings, self._scenes = settings, SceneMaker(settings)
        self.stopwatch = self._scenes.pipeline.stopwatch
        self._watch = ZoneWatch(settings, self._scenes.pipeline.ranger, self.stopwatch)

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
