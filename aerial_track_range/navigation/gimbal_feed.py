"""Turns MAVROS's gimbal messages into the attitudes of one gimbal, on the odometry's clock."""

from collections import deque
from collections.abc import Callable
from statistics import median_low
from typing import Any

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.navigation import mavlink
from aerial_track_range.navigation.fields import stamp_ns, xyzw
from aerial_track_range.navigation.readings import GimbalAttitude

# On one clock, a gimbal's stamp lies within this of the newest odometry's, even at 5 Hz.
_SAME_CLOCK_NS = NS // 4
# A time of arrival errs by the link's delay and by the odometry's period.
_ARRIVAL_SIGMA_S = 0.08
_LAGS_KEPT, _SAMPLES_KEPT = 9, 256


class GimbalFeed:
    """`mixed` says that two gimbals share the topic and cannot be told apart.

    MAVROS drops the sender's id, and passes on only the component that a message is meant for.
    Where that differs between gimbals, the lowest is followed.
    """

    def __init__(self, tell: Callable[[str], None]) -> None:
        self.mixed, self._tell = False, tell
        self._component: int | None = None
        self._lags_ns: deque[int] = deque(maxlen=_LAGS_KEPT)
        self._samples: deque[Floats] = deque(maxlen=_SAMPLES_KEPT)
        self._odometry_ns = 0

    def attitude(self, message: Any, odometry_ns: int) -> GimbalAttitude | None:
        """None for another gimbal's. `odometry_ns` is the newest odometry's stamp.

        Raises ValueError for a message that holds no attitude.
        """
        quaternion = xyzw(message.q)
        status = mavlink.gimbal_status(np.array(message.flags), quaternion)
        if not status.usable:
            raise ValueError("no attitude")
        if not self._follows(message.target_component):
            return None
        at_ns, sigma_s = self._timed(stamp_ns(message), odometry_ns)
        self._samples.append(np.r_[odometry_ns / NS, quaternion])
        samples = np.array(self._samples)
        if not self.mixed and mavlink.two_gimbals(samples[:, 0], samples[:, 1:]):
            self.mixed = True
            self._tell(
                "Two gimbals seem to share the gimbal topic, which does not say whose attitude is "
                "whose. The camera's attitude is found from the images instead."
            )
        # MAVROS leaves this message in forward, right, down axes.
        turn = quaternion * (1, -1, -1, 1)
        return GimbalAttitude(at_ns, turn, "north" if status.from_north else "heading", sigma_s)

    def _follows(self, component: int) -> bool:
        if self._component is not None and component != self._component:
            self._tell(
                "The gimbal topic holds several gimbals. The one with the lowest target_component "
                "is taken to carry the camera."
            )
        if self._component is None or component < self._component:
            self._component = component
            self._lags_ns.clear()
            self._samples.clear()
        return component == self._component

    def _timed(self, own_ns: int, odometry_ns: int) -> tuple[int, float]:
        """The stamp on the odometry's clock, and its standard deviation in seconds.

        A gimbal counts from its own start, yet MAVROS adds the autopilot's start to that. The
        offset is then the median lag behind the odometry at the messages' arrival.
        """
        lag_ns = odometry_ns - own_ns
        if odometry_ns != self._odometry_ns:  # while odometry is silent, it tells no time
            self._odometry_ns = odometry_ns
            self._lags_ns.append(lag_ns)
        offset_ns = median_low(self._lags_ns or [0])
        if abs(offset_ns) < _SAME_CLOCK_NS:
            return own_ns, 0.0
        if len(self._lags_ns) == _LAGS_KEPT:
            self._tell("The gimbal is on a clock of its own, so it is timed by its arrival.")
        steady = abs(lag_ns - offset_ns) < _SAME_CLOCK_NS / 2  # some stamps never advance
        return own_ns + offset_ns if steady else odometry_ns, _ARRIVAL_SIGMA_S
