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


class Sampling:
    closest_s = 1 / 70  # faster samples add no information, and would shorten the history
    longest_gap_s = 5.0  # a stamp farther ahead is wild, or starts the series again
    stale_s = 0.5  # with no sample this near, there is no pose
    nearest = 24  # samples that are smoothed together
    rounded_smoothing_s = 2.5  # coordinates with four decimals step about once in this time
    step_sigmas = 7.0  # jitter has heavy tails, and a false step costs the map
    trend, jitter_memory = 8, 60  # samples that give the rate, and that give the noise
    least_leap = 0.05  # a smaller change after repeats is a start from standing still
    hold_decay, least_hold_s = 0.8, 0.05  # each sample, once a slow source has become fast
    ridge, rounded_ridge = 0.3, 3.0  # keep the curvature from amplifying noise at the data's end
    rounded_gain = 0.8  # smoothing hardly lessens a rounding error
    fixes_averaged = 50  # to tie the odometry's frame to the Earth
    slow_gimbal_s = 0.22  # an operator can start and stop a turn between slower samples
    gimbal_age_s = 3.0  # the images bridge a lost sample at 1 Hz, but not a gimbal that has stopped
