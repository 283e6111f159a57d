"""Judges from a log how good its navigation is."""

from dataclasses import replace

from aerial_track_range.navigation.grades import GRADES, Grade
from aerial_track_range.readers.telemetry.log import Log

SLOW_S = 0.35
_FEWEST_SATELLITES = 8
# A DJI gimbal's heading drifts from the aircraft's, by tens of degrees at worst.
_DJI_YAW_DEG = 10.0


def grade_name(log: Log) -> str:
    """Of the positions."""
    few = log.satellites is not None and 0 < log.satellites < _FEWEST_SATELLITES
    if few or log.places.rounding_m > 2 or log.places.local.period_s > 1.5:
        return "poor"
    return "rtk" if log.rtk and log.places.local.period_s < SLOW_S else "typical"


def grade_of(log: Log, declared: str, clock_s: float) -> Grade:
    """A declared grade other than the default stands, but for what the log is seen to lack.

    `clock_s` is the doubt about the video's time. An RTK fix says nothing of the attitude.
    """
    grade = GRADES[declared]
    if declared == "typical":
        shown = GRADES[grade_name(log)]
        grade = replace(
            grade,
            position_bias_m=shown.position_bias_m,
            velocity_mps=shown.velocity_mps,
            position_jitter_m=shown.position_jitter_m,
            yaw_bias_deg=_DJI_YAW_DEG if log.dji else grade.yaw_bias_deg,
        )
    return replace(
        grade,
        position_jitter_m=max(grade.position_jitter_m, log.places.rounding_m / 12**0.5),
        clock_s=max(grade.clock_s, clock_s, log.places.local.period_s / 3),
    )
