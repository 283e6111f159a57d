"""image, camera_info, odom, tracks, terrain -> landing_zone, landing_overlay, landing_target"""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from std_srvs.srv import Trigger

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.landing.verdict import STALE_NS
from aerial_track_range.landing.zone_watch import Landing, ZoneWatch
from aerial_track_range.msg import LandingZone
from aerial_track_range.nodes.image_input import ImageInput
from aerial_track_range.nodes.image_output import ImageOutput
from aerial_track_range.nodes.landing_scene import SceneSource
from aerial_track_range.nodes.landing_target import LandingTargetOutput
from aerial_track_range.nodes.make import make
from aerial_track_range.nodes.sensor_input import SensorInput
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.readers.resources import open_ranger
from aerial_track_range.srv import SetPad
from aerial_track_range.writers.landing import draw_landing
from aerial_track_range.writers.range_messages import triple


class LandingNode(Stage):
    """While no images come, it says twice a second that the zone is unknown."""

    def __init__(self) -> None:
        super().__init__("landing")
        self._watch = ZoneWatch(self.settings, open_ranger(self.settings))
        self._scenes = SceneSource(self)
        self._zone = self.create_publisher(LandingZone, "landing_zone", QUEUE)
        self._overlay = ImageOutput(self, "landing_overlay")
        self._target = None if self.settings.landing_target == "none" else LandingTargetOutput(self)
        self._images = ImageInput(self, self.offer)
        self._sensors = SensorInput(self, needed=bool(self._target or self.settings.landing_zone_m))
        self._frame: Frame | None = None
        self._answered_at = 0.0
        self.every(STALE_NS / NS / 2, self._watch_for_silence)
        self.serve(SetPad, "set_pad", self._set_pad)
        self.serve(Trigger, "reset_landing", lambda *_: self._watch.reset())
        self.worker = Worker(self._process)

    def _set_pad(self, request: Any, _: Any) -> None:
        if self._frame is None:
            raise InputError("No image has arrived yet, so there is nothing to point to.")
        self._watch.pads.point(self._frame.image, np.array([request.u, request.v]))

    def _watch_for_silence(self) -> None:
        if time.monotonic() - self._answered_at > STALE_NS / NS:
            message = _unknown_zone()
            message.header.stamp, message.reasons = self.get_clock().now().to_msg(), ["stale"]
            self._zone.publish(message)
            self.health.values["zone"] = message.zone

    def _process(self, image: Any) -> None:
        if (frame := self._images.frame(image)) is None:
            return
        frame = replace(frame, sensors=self._sensors.take(image.header, frame.stamp_ns, frame.size))
        scene = self._scenes.latest(image.header, frame)
        with self.busy:
            if (landing := self._watch.process(frame, scene)) is None:
                return
            self._frame, self._answered_at = frame, time.monotonic()
        self._zone.publish(_zone_message(image.header, landing))
        if self._target and landing.target:
            self._target.publish(self._sensors.world_header(image.header), landing.target)
        self.health.processed(frame.stamp_ns)
        self.health.values["zone"] = landing.verdict.zone
        if self._overlay.wanted:
            self._overlay.publish(image.header, draw_landing(landing))


def _unknown_zone() -> LandingZone:
    numbers = ("shift_x_px", "shift_y_px", "moving_px", "anomaly", "slope_deg", "roughness_m")
    unknown = dict.fromkeys((*numbers, "pad_x_px", "pad_y_px"), math.nan)
    return LandingZone(zone="unknown", pad_in_body=triple(make, "Point", [math.nan] * 3), **unknown)


def _zone_message(header: Any, landing: Landing) -> LandingZone:
    message, verdict = _unknown_zone(), landing.verdict
    message.header, message.zone, message.reasons = header, verdict.zone, list(verdict.reasons)
    message.box = [] if landing.zone is None else landing.zone.tolist()
    message.shift_x_px, message.shift_y_px = landing.shift_px.tolist()
    message.moving_px, message.anomaly = float(verdict.moving_px), float(verdict.anomaly)
    message.slope_deg, message.roughness_m = landing.relief.slope_deg, landing.relief.roughness_m
    if pad := landing.pad:
        message.pad_x_px, message.pad_y_px = (pad.pixel - np.divide(landing.frame.size, 2)).tolist()
        message.pad_moving = [] if pad.moving is None else [pad.moving]
    if landing.place:
        message.pad_in_body = triple(make, "Point", landing.place.in_body_m.tolist())
    return message
