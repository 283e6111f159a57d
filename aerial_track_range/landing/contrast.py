"""What stands out from the ground around it, whether or not it has ever moved.

This is the RX detector (Reed and Yu, 1990): with r the difference between a spot and its
surround, and C the covariance of r over the ground, the score is sqrt(r' C^-1 r) / k. The surround
is a median, which leaves no halo. C is bounded above, so that clutter cannot raise the threshold
until a person passes for more clutter; such ground stands out all over instead.
"""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.landing.window import contours, dilate, extent, halved

# What has stood out is kept while it scores this share of the threshold.
FAINT = 0.7
# Real lawn has heavy tails, from its bare patches and tufts.
_SIGMAS = 8.0
# The least and the greatest threshold, in grey levels. The least clears an encoder's blocks and
# the specks on tarmac. Colour is smoother than luma, so it counts for more.
_LEAST, _GREATEST, _WEIGHTS = 17.0, 52.0, np.array([1, 2, 2], np.float32)
_SPOT_SIGMA_CELLS, _BLUR_CELLS = 1.3, 7  # the second is the most that it adds to a length
_NEAR_BLOCKS, _WIDE_BLOCKS = 5, 21
# Light and moisture vary over wide ground, so a wide patch or a step must differ by more.
_WIDE_SLACK, _STEP_SLACK = 2.2, 1.5
# And by this, in grey levels, the wide ground may differ from that of the whole window.
_WIDEST = 40.0
# It makes the difference across a sharp edge, after the blur, about as large as the edge itself.
_EDGE_GAIN, _ACROSS_AND_DOWN = 1.9, ((1, 0), (0, 1))
# On ground with this much grain, in grey levels, a patch with under this share of it needs less
# contrast. An encoder leaves finer grain too patchy to tell.
_LEAST_GRAIN, _SMOOTH_SHARE, _SMOOTH_GAIN = 1.2, 0.3, 1.6
# An encoder flattens the odd block of such ground too, but seldom to this share.
_COARSE_GRAIN, _BARE_SHARE = 3.0, 0.19
_SAMPLES, _CORE_SHARE = 1500, 0.85
_SUM = np.ones((1, 3), np.float32)


def wide_ground(cells: Floats) -> Floats:
    """The colour of the ground at each cell, without whatever is small enough to stand on it."""
    return _enlarged(_median(halved(halved(cells)), _WIDE_BLOCKS), cells)


def contrast_scores(cells: Floats, marked: Bools, redrawn: Bools, speck_cells: float) -> Floats:
    """1 is the threshold. `marked` cells are paint, whose spread is measured apart from the
    ground's, since a pad is smoother than the lawn around it and shows fainter things.
    `redrawn` cells have lost their own texture, at a painted edge or in the shadow.

    Four tests cover all sizes: an outlined spot against its near surround, a block against the wide
    ground, that ground against the whole window's, and a step in the near surround, which is the
    edge of something large.
    """
    blocks, ground = halved(halved(cells)), ~(marked | redrawn)
    near, wide = (_median(blocks, count) for count in (_NEAR_BLOCKS, _WIDE_BLOCKS))
    smooth = cv2.GaussianBlur(cells, (5, 5), _SPOT_SIGMA_CELLS)
    surround = _enlarged(near, cells)
    spots = smooth - surround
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
    fine = _gate_by_edges(_squared(spots, whitening), smooth, ground)
    _raise_smooth_patches(fine, cv2.extractChannel(cells, 0), marked | redrawn)
    if marked[part := extent(marked)].size:
        paint = ~dilate(~marked[part], 3)
        samples = paint & ~redrawn[part]
        own = _squared(spots[part], _whitening(spots[part], samples))
        np.copyto(fine[part], _gate_by_edges(own, smooth[part], samples), where=paint)
    scores = cv2.sqrt(np.maximum(fine, _enlarged(coarse, cells)))
    _erase_specks(scores, cells - surround, whitening, marked | redrawn, speck_cells)
    return scores


def _erase_specks(
    scores: Floats, differences: Floats, whitening: Floats, redrawn: Bools, speck_cells: float
) -> None:
    """Zeroes each blob that is no longer than a speck. Smoothing spreads a bright speck, so its
    length is that of the unsmoothed cells that differ by half the threshold. Anything faint that
    touches it counts towards that, so a hat does not make a person a speck. Nor does paint or
    shadow that may hide the rest."""
    for outline in contours(scores > FAINT):
        blurred = max(scores[part := extent(outline, 1)].shape)
        if 4 < blurred <= speck_cells + _BLUR_CELLS and not redrawn[part].any():
            differing = _squared(differences[part], whitening) > 0.5**2
            if (
                max(blurred - _BLUR_CELLS, 1)
                <= max(differing[extent(differing)].shape)
                <= speck_cells
            ):
                cv2.drawContours(scores, [outline], 0, (0,), cv2.FILLED)


def _gate_by_edges(squared: Floats, smooth: Floats, ground: Bools) -> Floats:
    """Lowers each squared score to that of the sharpest edge near it. A thing has an outline, where
    a dry patch of lawn fades into the rest."""
    if squared[part := extent(squared > (FAINT / _SMOOTH_GAIN) ** 2, 3)].size:
        every = _sampling(ground[:, 2:])
        steps = smooth[:, 2:][every] - smooth[:, :-2][every]
        whitening = _whitening(steps, ground[:, 1:-1][every], _EDGE_GAIN)
        white = cv2.transform(smooth[part], whitening)
        across, down = (cv2.Sobel(white, -1, *order, ksize=1) for order in _ACROSS_AND_DOWN)
        edges = cv2.transform(across * across + down * down, _SUM)
        squared[part] = np.minimum(squared[part], cv2.dilate(edges, np.ones((5, 5), np.uint8)))
    return squared


def _raise_smooth_patches(squared: Floats, luma: Floats, excused: Bools) -> None:
    """A patch that lacks the grain of the ground, as a made thing does, needs less contrast. On
    coarse ground such as grass it needs none."""
    grain = cv2.blur(cv2.absdiff(luma, cv2.blur(luma, (3, 3))), (5, 5))
    usual = float(np.median(grain[::8, ::8]))
    if usual > _LEAST_GRAIN and (smooth := grain < _SMOOTH_SHARE * usual).any():
        smooth &= ~dilate(excused, 4)
        squared[dilate(smooth, 4)] *= _SMOOTH_GAIN**2
        if usual > _COARSE_GRAIN:
            smooth &= ~dilate(excused, 8)  # an encoder flattens the macroblocks beside an edge
            squared[smooth] = np.fmax(
                squared[smooth], (_BARE_SHARE * usual / (grain[smooth] + 0.1)) ** 2
            )


def _median(blocks: Floats, count: int) -> Floats:
    if count <= 5:
        return cv2.medianBlur(blocks, count)
    # OpenCV takes wider medians of bytes only, and half the resolution is ample for them.
    offset = np.array([0, 128, 128], np.float32)
    coarse = (blocks[::2, ::2] + offset + 0.5).clip(0, 255).astype(np.uint8)
    return _enlarged(cv2.medianBlur(coarse, count // 2 | 1) - offset, blocks)


def _enlarged(coarse: Floats, like: Floats) -> Floats:
    return cv2.resize(coarse, like.shape[1::-1])


def _sampling(cells: Bools) -> tuple[slice, ...]:
    return (slice(None, None, max(int(np.sqrt(cells.size / _SAMPLES)), 1)),) * 2


def _whitening(differences: Floats, ground: Bools, gain: float = 1.0) -> Floats:
    """C^-1/2 / k, with C from the quietest samples, so that an obstacle does not inflate it."""
    sample = differences[every := _sampling(ground)][ground[every]] * _WEIGHTS * gain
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
    return cv2.transform(white * white, _SUM)
