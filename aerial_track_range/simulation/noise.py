"""Random fields that tile, for relief and texture."""

import numpy as np
from scipy import fft

from aerial_track_range.common.arrays import Floats


def random_field(
    rng: np.random.Generator, side: int, longest: float, shortest: float, roughness: float = 1.0
) -> Floats:
    """Unit-variance noise with wavelengths in cells; roughness 1 weighs each octave alike."""
    frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side)).astype(np.float32)
    gain = (frequency + 1 / longest) ** (roughness - 2) * np.exp(-((frequency * shortest) ** 2))
    gain[0, 0] = 0
    field = fft.irfft2(fft.rfft2(rng.standard_normal((side, side), np.float32)) * gain)
    return np.asarray(field / field.std(), np.float32)
