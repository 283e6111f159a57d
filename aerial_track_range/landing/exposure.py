"""Brings an earlier image to the exposure of a later one of the same ground."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats

_BURNT = 248.0
_SAMPLES = 600


def match_exposure(then: Floats, now: Floats, seen: Bools) -> Floats:
    """Both are rows by columns by channels, in grey levels, and agree in place where `seen`.

    Each channel gets a parabola, which follows gain, gamma and white balance. Where the earlier
    image was burnt out, any brighter level may be true.
    """
    step, channels = max(round((seen.size / _SAMPLES) ** 0.5), 1), then.shape[2]
    a, b = (each[step // 2 :: step, step // 2 :: step] for each in (then, now))
    usable = seen[step // 2 :: step, step // 2 :: step] & (np.maximum(a, b) < _BURNT).all(axis=2)
    if usable.sum() < 30:
        return then
    levels, wanted = a[usable].T / 128 - 1, b[usable].T[..., None]
    design = np.stack([np.ones_like(levels), levels, levels**2], axis=2)
    weight = np.ones_like(wanted)
    for tolerance in (15, 6, 0):
        weighted = (design * weight).swapaxes(1, 2)
        curves = np.linalg.solve(weighted @ design + np.diag([0, 1e-3, 0.1]), weighted @ wanted)
        if tolerance:
            weight = 1 / (1 + ((design @ curves - wanted) / tolerance) ** 2) ** 2
    # The same parabolas in grey levels, as two colour matrices.
    level, slope, bend = curves[..., 0].T
    slopes = np.column_stack([np.diag(bend / 128**2), (slope - 2 * bend) / 128])
    offsets = np.column_stack([np.eye(channels), level - slope + bend])
    scaled = then * cv2.transform(then, slopes).reshape(then.shape)
    exposed = cv2.transform(scaled, offsets).reshape(then.shape).clip(0, 255)
    return np.maximum(exposed, now * (then >= _BURNT))
