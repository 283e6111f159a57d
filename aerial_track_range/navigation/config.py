"""The tuning of navigation's buffer."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dynamics:
    """How a quantity behaves: the time to smooth over, its usual second derivative, and the
    smallest step that means its estimator was reset. A value that repeats for up to
    `longest_hold_s` and then leaps comes from a source that updates slowly."""

    smoothing_s: float
    acceleration: float
    least_step: float
    longest_hold_s: float = 0.0


TRAVEL = Dynamics(smoothing_s=0.15, acceleration=1.5, least_step=1.0, longest_hold_s=15.0)
CLIMB = replace(TRAVEL, longest_hold_s=1.3)
TURNING = Dynamics(smoothing_s=0.05, acceleration=1.0, least_step=0.15)
