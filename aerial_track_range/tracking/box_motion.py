"""The camera's motion from the boxes alone, for when neither features nor a pose give it.

Points are complex numbers here, so that a similarity is `shift + turn * (point - pivot)`.
"""

import numpy as np
from scipy.spatial import cKDTree

from aerial_track_range.common.arrays import Floats

_DRIFT_SIZES = 0.15
_TURN = 0.001
_MOST_VOTERS, _MOST_GUESSES = 20, 600
_ALIKE_SIZE = 0.35
_AGREEING_SIZES = 0.3


def _points(shapes: Floats) -> Floats:
    return shapes[0] + 1j * shapes[1]


def common_drift(
    matched: Floats, innovation: Floats, innovation_variance: Floats, shapes: Floats, freedom: float
) -> Floats:
    """The part of the `matched` tracks' `innovation` that they share, at each of `shapes`.

    It is a ridge fit of a similarity. `freedom` scales the prior's sigmas, which are otherwise
    `_DRIFT_SIZES` of a box for the shift, and `_TURN` for turning and zooming.
    """
    points, moved, variance = (
        _points(matched),
        _points(innovation),
        innovation_variance[0] + innovation_variance[1],
    )
    weight = 1 / (variance + abs(moved) ** 2 / (4 * freedom))
    total = weight.sum()
    pivot, arms = weight @ points / total, points - weight @ points / total
    area = matched[2] @ matched[3] / len(points)
    shift = weight @ moved / (total + 1 / ((_DRIFT_SIZES * freedom) ** 2 * area))
    levers = weight * arms.conj()
    turn = levers @ moved / ((levers @ arms).real + 1 / (_TURN * freedom) ** 2)
    drift = shift + turn * (_points(shapes) - pivot)
    return np.array([drift.real, drift.imag])


def voted_shift(tracks: Floats, detections: Floats) -> Floats | None:
    """A shift in x and y that lays clearly more tracks on detections than staying put does.

    Each pairing of a track with a detection of about its size is a guess, and the others vote.
    """
    voters = tracks[:, :: tracks.shape[1] // _MOST_VOTERS + 1]
    unlike = abs(np.log(voters[2:, :, None] / detections[2:, None])).max(axis=0)
    i, j = np.nonzero(unlike < _ALIKE_SIZE)
    offsets = (detections[:2, j] - voters[:2, i]).T
    nearest = np.hypot(*offsets.T).argsort(kind="stable")[: _MOST_GUESSES * _MOST_VOTERS]
    if len(nearest) < 2:
        return None
    i, offsets = i[nearest], offsets[nearest]
    guesses = np.vstack([(0, 0), offsets[:_MOST_GUESSES]])
    size = np.median(np.sqrt(voters[2] * voters[3]))
    # The far boxes of a view that also turns or tilts move a little differently.
    tolerance = _AGREEING_SIZES * size + 0.05 * np.hypot(*guesses.T)
    votes = np.zeros((len(guesses), voters.shape[1]))
    near = cKDTree(guesses).sparse_distance_matrix(
        cKDTree(offsets), 2 * tolerance.max(), output_type="ndarray"
    )
    agreement = np.exp(-0.5 * (near["v"] / tolerance[near["i"]]) ** 2)
    np.maximum.at(votes, (near["i"], i[near["j"]]), agreement)
    support = votes.sum(axis=1) * (tolerance[0] / tolerance) ** 0.25
    best = support.argmax()
    clear = support[best] > max(1.3 * support[0] + 0.7, 0.35 * voters.shape[1], 1.2)
    return guesses[best] if clear else None
