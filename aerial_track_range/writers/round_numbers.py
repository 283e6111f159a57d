"""Steps for rings, contours and scales."""

import math


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)
