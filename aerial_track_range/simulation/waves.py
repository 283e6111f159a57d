"""Open water from above, as a sum of deep-water waves (Tessendorf, Simulating Ocean Water)."""

import numpy as np

from aerial_track_range.common.arrays import Floats, Image

_GRAVITY_MPS2, _SIDE = 9.81, 256


class Waves:
    """Each wave of number k has the angular frequency sqrt(g k), and a random phase. Brightness
    follows the surface's slope, as the reflected sky does. The picture repeats."""

    def __init__(self, rng: np.random.Generator, texel_m: float, colour: Floats) -> None:
        along = 2 * np.pi * np.fft.fftfreq(_SIDE, texel_m)
        vector = (along + 1j * along[:, None]) * np.exp(1j * rng.uniform(0, 2 * np.pi))
        k, peak = abs(vector).clip(1e-3), 2 * np.pi / rng.uniform(0.3, 3.0)
        downwind = (vector.real / k).clip(0)
        slopes = np.exp(-((peak / k) ** 2) / 2 - (k * texel_m) ** 2 / 2) / k * downwind
        spectrum = slopes * np.exp(2j * np.pi * rng.random(k.shape))
        self._spectrum = spectrum * rng.uniform(3, 12) / np.fft.ifft2(spectrum).real.std()
        self._frequency, self._colour = np.sqrt(_GRAVITY_MPS2 * k), colour

    def picture(self, time_s: float, side: int) -> Image:
        levels = np.fft.ifft2(self._spectrum * np.exp(-1j * self._frequency * time_s)).real
        tile = (levels[..., None] + self._colour).clip(0, 255).astype(np.uint8)
        return np.tile(tile, (side // _SIDE + 1, side // _SIDE + 1, 1))[:side, :side]
