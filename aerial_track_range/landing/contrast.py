"""What stands out from the ground around it, whether or not it has ever moved.

This is the RX detector (Reed and Yu, 1990): with r the difference between a spot and its
surround, and C the covariance of r over the ground, the score is sqrt(r' C^-1 r) / k. The surround
is a median, which leaves no halo. C is bounded above, so that clutter cannot raise the threshold
until a person passes for more clutter; such ground stands out all over instead.
"""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.landing.window import grown

# Real lawn has heavy tails, from its bare patches and tufts.
_SIGMAS = 8.0
# The least and the greatest threshold, in grey levels. The least clears an encoder's blocks and
# the specks on tarmac. Colour is smoother than luma, so it counts for more.
_LEAST, _GREATEST, _WEIGHTS = 17.0, 52.0, np.array([1, 2, 2], np.float32)
_SPOT_SIGMA_CELLS = 1.3
_BLOCK_CELLS, _NEAR_BLOCKS, _WIDE_BLOCKS = 4, 5, 21
# Light and moisture vary over wide ground, so a wide patch or a step must differ by more.
_WIDE_SLACK, _STEP_SLACK = 2.2, 1.5
# And by this, in grey levels, the wide ground may differ from that of the whole window.
_WIDEST = 40.0
# It makes the difference across a sharp edge, after the blur, about as large as the edge itself.
_EDGE_GAIN, _ACROSS_AND_DOWN = 1.9, ((1, 0), (0, 1))
# On ground with this much grain, in grey levels, a patch with under this share of it needs less
# contrast. An encoder leaves finer grain too patchy to tell.
_LEAST_GRAIN, _SMOOTH_SHARE, _SMOOTH_GAIN = 1.2, 0.3, 1.6
_SAMPLES, _CORE_SHARE = 1500, 0.85


def wide_ground(cells: Floats) -> Floats:
    """The colour of the ground at each cell, without whatever is small enough to stand on it."""
    return _enlarged(_median(_blocks(cells), _WIDE_BLOCKS), cells)


def contrast_scores(cells: Floats, marked: Bools, redrawn: Bools) -> Floats:
    """1 is the threshold. `marked` cells are paint, whose spread is measured apart from the
    ground's, since a pad is smoother than the lawn around it and shows fainter things.
    `redrawn` cells have lost their own texture, at a painted edge or in the shadow.

    Four tests cover all sizes: an outlined spot against its near surround, a block against the wide
    ground, that ground against the whole window's, and a step in the near surround, which is the
    edge of something large.
    """
    blocks, ground = _blocks(cells), ~marked
    near, wide = (_median(blocks, count) for count in (_NEAR_BLOCKS, _WIDE_BLOCKS))
    smooth = cv2.GaussianBlur(cells, (5, 5), _SPOT_SIGMA_CELLS)
    spots = smooth - _enlarged(near, cells)
    on_blocks = cv2.resize(ground.view(np.uint8), blocks.shape[1::-1]).view(bool)
    whitening = _whitening(spots, ground)
    patches = cv2.GaussianBlur(blocks, (3, 3), 0.6) - wide
    coarse = _squared(patches, _whitening(patches, on_blocks)) / _WIDE_SLACK**2
    usual = np.median(wide[::4, ::4].reshape(-1, 3), axis=0)
    coarse = np.maximum(coarse, _squared(wide - usual, np.diag(_WEIGHTS / _WIDEST)))
    for order in _ACROSS_AND_DOWN:
        coarse = np.maximum(
            coarse, _squared(cv2.Sobel(near, -1, *order, ksize=1), whitening / _STEP_SLACK)
        )
    fine = np.minimum(_squared(spots, whitening), _outlined(smooth, ground))
    fine[_smooth_patches(cv2.extractChannel(cells, 0), marked | redrawn)] *= _SMOOTH_GAIN**2
    x, y, width, height = cv2.boundingRect(marked.view(np.uint8))
    if width:
        part = np.s_[y : y + height, x : x + width]
        paint = ~grown(ground, 3)[part]
        own = _whitening(spots[part], paint & ~redrawn[part])
        np.copyto(fine[part], _squared(spots[part], own), where=paint)
    return cv2.sqrt(np.maximum(fine, _enlarged(coarse, cells)))


def _outlined(smooth: Floats, ground: Bools) -> Floats:
    """The squared score of the sharpest edge near each cell. A thing has an outline, where a dry
    patch of lawn fades into the rest."""
    across, down = (cv2.Sobel(smooth, -1, *order, ksize=1) for order in _ACROSS_AND_DOWN)
    whitening = _whitening(across, ground, _EDGE_GAIN)
    edges = _squared(across, whitening) + _squared(down, whitening)
    return cv2.dilate(edges, np.ones((5, 5), np.uint8))


def _smooth_patches(luma: Floats, excused: Bools) -> Bools:
    """The cells in and around a patch that lacks the grain of the ground, as a made thing does."""
    grain = cv2.blur(cv2.absdiff(luma, cv2.blur(luma, (3, 3))), (5, 5))
    usual = float(np.median(grain[::8, ::8]))
    smooth = grain < _SMOOTH_SHARE * usual * (usual > _LEAST_GRAIN)
    return grown(smooth & ~grown(excused, 4), 4) if smooth.any() else smooth


def _blocks(cells: Floats) -> Floats:
    for _ in range(_BLOCK_CELLS // 2):
        cells = cv2.resize(cells, [(length + 1) // 2 for length in cells.shape[1::-1]])
    return cells


def _median(blocks: Floats, count: int) -> Floats:
    if count <= 5:
        return cv2.medianBlur(blocks, count)
    # OpenCV takes wider medians of bytes only, and half the resolution is ample for them.
    offset = np.array([0, 128, 128], np.float32)
    coarse = (blocks[::2, ::2] + offset + 0.5).clip(0, 255).astype(np.uint8)
    return _enlarged(cv2.medianBlur(coarse, count // 2 | 1) - offset, blocks)


def _enlarged(coarse: Floats, like: Floats) -> Floats:
    return cv2.resize(coarse, like.shape[1::-1])


def _whitening(differences: Floats, ground: Bools, gain: float = 1.0) -> Floats:
    """C^-1/2 / k, with C from the quietest samples, so that an obstacle does not inflate it."""
    step = max(int(np.sqrt(ground.size / _SAMPLES)), 1)
    sample = differences[::step, ::step][ground[::step, ::step]] * _WEIGHTS * gain
    covariance = np.zeros((3, 3))
    if len(sample) >= 30:
        energy = (sample * sample).sum(axis=1)
        last = int(_CORE_SHARE * len(sample))
        core = sample[energy <= np.partition(energy, last)[last]]
        covariance = core.T @ core / len(core) / 0.55  # the variance that a Gaussian's core keeps
    variances, axes = np.linalg.eigh(covariance)
    limits = (_SIGMAS * np.sqrt(variances.clip(0))).clip(_LEAST, _GREATEST)
    return ((axes / limits).T * _WEIGHTS * gain).astype(np.float32)


def _squared(differences: Floats, whitening: Floats) -> Floats:
    white = cv2.transform(differences, whitening)
    return cv2.transform(white * white, np.ones((1, 3), np.float32))
