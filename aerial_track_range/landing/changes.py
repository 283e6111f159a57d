"""The three steps on each image: how the view moved, what moves in it, and what is new in it."""

from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.common.images import shrunk
from aerial_track_range.landing.anomaly import Anomalies, BackgroundModel
from aerial_track_range.landing.motion import moving_mask
from aerial_track_range.landing.registration import register
from aerial_track_range.motion.features import WorkingScale

_SIDE_PX = 320
_DARK, _BLANK = 18.0, 0.4
_LOST_NS = NS
_HALF = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])


@dataclass(frozen=True)
class Changes:
    """`trouble` is dark, blank or unmatched where the image could not be compared with the last
    usable one; then there is nothing else. The maps cover the image at a lower resolution.

    `now_from_before` is in the image's pixels. `forgot` says that the memory starts again.
    """

    trouble: str = ""
    now_from_before: Floats | None = None
    moving: Bools | None = None
    anomalies: Anomalies | None = None
    forgot: bool = False


class ChangeDetector:
    """After unusable images it goes on from the last usable one, if that still matches."""

    def __init__(self) -> None:
        self._before: tuple[int, Floats, Floats] | None = None
        self._motion, self._ground = np.eye(3), BackgroundModel()

    def update(self, stamp_ns: int, image: Image, objects: Floats) -> Changes:
        """`objects` are boxes whose contents are not to be learned as ground."""
        full = np.array(image.shape[1::-1])
        size = (full * min(_SIDE_PX / full.max(), 1) / 2).round().astype(int).clip(1) * 2
        # Halving is several times as fast as a mean over larger areas.
        halved = shrunk(image, 3 * _SIDE_PX) if full.max() >= 6 * _SIDE_PX else image
        small: Floats = cv2.resize(halved, size.tolist(), interpolation=cv2.INTER_AREA)
        grey: Floats = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32)
        smooth: Floats = cv2.GaussianBlur(grey, (3, 3), 0)
        if cv2.mean(grey)[0] < _DARK:
            return Changes("dark")
        if cv2.norm(smooth, cv2.blur(grey, (21, 21)), cv2.NORM_L1) < _BLANK * grey.size:
            return Changes("blank")
        before, motion = self._before, None
        if before and before[1].shape == grey.shape:
            motion = register(before[1], grey, self._motion)
        if before is None or motion is None:
            forgot = before is None or not 0 < stamp_ns - before[0] < _LOST_NS
            if forgot:
                self._before, self._ground = (stamp_ns, grey, smooth), BackgroundModel()
            self._motion = np.eye(3)
            return Changes("unmatched", forgot=forgot)
        self._before, self._motion = (stamp_ns, grey, smooth), motion
        moving = moving_mask(before[2], smooth, motion)
        occupied = moving[::2, ::2] | moving[1::2, 1::2]
        for x1, y1, x2, y2 in (objects * np.tile(size / full, 2) / 2).clip(0).astype(int):
            occupied[y1 : y2 + 1, x1 : x2 + 1] = True
        cells = cv2.resize(small, (size // 2).tolist(), interpolation=cv2.INTER_AREA)
        anomalies = self._ground.update(
            stamp_ns, cells.astype(np.float32), _HALF @ motion @ np.linalg.inv(_HALF), occupied
        )
        return Changes(
            "", WorkingScale(image.shape[1::-1], small).in_full(motion), moving, anomalies
        )
