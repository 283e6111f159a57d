"""The pipeline node, with a detector that takes 200 ms longer."""

import time

from aerial_track_range.detection.detector import Detector
from aerial_track_range.nodes.pipeline import PipelineNode
from aerial_track_range.nodes.stage import spin

detect = Detector.of
Detector.of = lambda *arguments: time.sleep(0.2) or detect(*arguments)
spin(PipelineNode)
