"""How wrong navigation is, by grade. The estimator assumes these and the simulator draws them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grade:
    """One standard deviation each. Biases, focal error and clock offset hold for a flight."""

    position_bias_m: float
    velocity_mps: float
    position_jitter_m: float
    tilt_bias_deg: float
    yaw_bias_deg: float
    attitude_jitter_deg: float
    focal: float
    clock_s: float


GRADES = {
    "rtk": Grade(0.05, 0.02, 0.01, 0.2, 0.5, 0.05, 0.003, 0.005),
    "typical": Grade(2.0, 0.1, 0.05, 0.5, 2.0, 0.2, 0.01, 0.03),
    "poor": Grade(5.0, 0.3, 0.3, 2.0, 5.0, 0.5, 0.03, 0.1),
}
