"""The few statistical tools that several stages share."""

import numpy as np

from aerial_track_range.common.arrays import Floats

GATE_SIGMAS = 3.0
"""A normal error is larger than this once in 370 times. Beyond it, two estimates disagree."""
NORMAL_90 = 1.645
"""Nine in ten normal errors are within this many standard deviations."""


def quadrature(*sigmas: float) -> float:
    """The standard deviation of a sum of independent errors."""
    return float(np.linalg.norm(sigmas))


def student_t(squared: Floats, freedom: float, dimensions: int = 1) -> Floats:
    """Student's t density at a squared Mahalanobis distance, as a share of its peak."""
    return (1 + squared / freedom) ** (-(freedom + dimensions) / 2)
