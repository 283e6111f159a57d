"""Ranges chosen pixels, keeping the keyframes' images that a plane sweep needs."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.frame import Frame
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.ranging.ranges import Ranges
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.terrain.sweep import Picture, sweep
from aerial_track_range.tracking.tracks import Tracks


class PointRanger:
    """`pixels` are by frame number."""

    def __init__(self, ranger: Ranger, pixels: Mapping[int, Floats]) -> None:
        self._ranger, self._pixels = ranger, pixels
        self._pictures: dict[int, Picture] = {}

    def remember(self, frame: Frame, keyframes_ns: set[int]) -> None:
        if frame.stamp_ns in keyframes_ns and frame.sensors.camera:
            self._pictures = {s: each for s, each in self._pictures.items() if s in keyframes_ns}
            self._pictures[frame.stamp_ns] = Picture.of(frame.image, frame.sensors.camera)

    def range(self, frame: Frame, tracks: Tracks, state: TerrainState) -> Ranges:
        pixels, refine = self._pixels.get(frame.number, np.zeros((0, 2))), None
        if state.camera and len(pixels):
            now = self._pictures.get(frame.stamp_ns) or Picture.of(frame.image, state.camera)
            refine = partial(sweep, state, now, self._pictures)
        return self._ranger.range_points(pixels, tracks, state, frame.size, refine)
