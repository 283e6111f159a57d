"""The two stages that need the images, without terrain and ranging."""

import numpy as np

from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.readers.resources import open_appearance
from aerial_track_range.tracking.stage import TrackingStage


class Follower(TrackingStage):
    def __init__(self, settings):
        super().__init__(settings, open_appearance(settings))
        self._flow, self._objects = FeatureFlow(settings), np.zeros((0, 4))

    def follow(self, frame, detections, terrain=None, choice=None):
        motion = self._flow.track_features(frame, self._objects).now_from_before
        self._objects = detections.likely_boxes
        return self.track_objects(frame, detections, motion, terrain, choice)[0]
