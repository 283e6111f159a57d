"""The camera's motion from the boxes alone, for when neither features nor a pose give it.

Points are complex numbers here, so that a similarity is `shift + turn * (point - pivot)`.
"""

import numpy as np
from scipy.spatial import cKDTree

from aerial_track_range.common.arrays import Floats
from aerial_track_range.tracking.config import BoxMotion


def _points(shapes: Floats) -> Floats:
    return shapes[0] + 1j * shapes[1]


def common_drift(
    matched: Floats, innovation: Floats, variance: Floats, shapes: Floats, freedom: float
) -> Floats:
    """The part of the `matched` tracks' `innovation` that they share, at each of `shapes`.

    It is a ridge fit of a similarity. `freedom` scales the prior's sigmas.
    """
    points, moved = _points(matched), _points(innovation)
    weight = 1 / (variance[0] + variance[1] + abs(moved) ** 2 / (4 * freedom))
    total = weight.sum()
    pivot, arms = weight @ points / total, points - weight @ points / total
    area = matched[2] @ matched[3] / len(points)
    shift = weight @ moved / (total + 1 / ((BoxMotion.drift * freedom) ** 2 * area))
    levers = weight * arms.conj()
    turn = levers @ moved / ((levers @ arms).real + 1 / (BoxMotion.turn * freedom) ** 2)
    drift = shift + turn * (_points(shapes) - pivot)
    return np.array([drift.real, drift.imag])


def voted_shift(tracks: Floats, detections: Floats) -> Floats | None:
    """A shift in x and y that lays clearly more tracks on detections than staying put does.

    Each pairing of a track with a detection of about its size is a guess, and the others vote.
    """
    voters = tracks[:, :: tracks.shape[1] // BoxMotion.voters + 1]
    unlike = abs(np.log(voters[2:, :, None] / detections[2:, None])).max(axis=0)
    i, j = np.nonzero(unlike < BoxMotion.agreement)
    offsets = (detections[:2, j] - voters[:2, i]).T
    nearest = np.hypot(*offsets.T).argsort(kind="stable")[: BoxMotion.voters**3]
    if len(nearest) < 2:
        return None
    i, offsets = i[nearest], offsets[nearest]
    guesses = np.vstack([(0, 0), offsets[: BoxMotion.voters**2]])
    size = np.median(np.sqrt(voters[2] * voters[3]))
    tolerance = BoxMotion.agreement * size + BoxMotion.stretch * np.hypot(*guesses.T)
    votes = np.zeros((len(guesses), voters.shape[1]))
    near = cKDTree(guesses).sparse_distance_matrix(
        cKDTree(offsets), 2 * tolerance.max(), output_type="ndarray"
    )
    agreement = np.exp(-0.5 * (near["v"] / tolerance[near["i"]]) ** 2)
    np.maximum.at(votes, (near["i"], i[near["j"]]), agreement)
    support = votes.sum(axis=1)
    best = support.argmax()
    clear = support[best] > support[0] + max(1, BoxMotion.majority * voters.shape[1])
    return guesses[best] if clear else None
