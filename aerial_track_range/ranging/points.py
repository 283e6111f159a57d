"""Ranges chosen pixels, keeping the keyframes' pictures that a direct match needs."""

from functools import partial

from aerial_track_range.common.arrays import Floats
from aerial_track_range.frame import Frame
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.ranging.ranges import Ranges
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.terrain.sweep import Picture, sweep
from aerial_track_range.tracking.tracks import Tracks


class PointRanger:
    def __init__(self, ranger: Ranger) -> None:
        self._ranger = ranger
        self._pictures: dict[int, Picture] = {}

    def remember(self, frame: Frame) -> None:
        if frame.sensors.camera is not None:
            self._pictures[frame.stamp_ns] = Picture.of(frame.image, frame.sensors.camera)

    def keep_only(self, stamps_ns: set[int]) -> None:
        self._pictures = {s: picture for s, picture in self._pictures.items() if s in stamps_ns}

    def range(self, frame: Frame, pixels: Floats, tracks: Tracks, state: TerrainState) -> Ranges:
        if state.camera is None or not len(pixels):
            return self._ranger.range_points(pixels, tracks, state, frame.size)
        now = self._pictures.get(frame.stamp_ns) or Picture.of(frame.image, state.camera)
        return self._ranger.range_points(
            pixels, tracks, state, frame.size, partial(sweep, state, now, self._pictures)
        )
