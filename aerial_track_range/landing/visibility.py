"""Whether solid ground can be seen in the zone: exposure, texture, and whether the view is live."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.landing.window import GroundMap, Window, correlation, halved
from aerial_track_range.motion.features import warp

# In luma. Beyond these, the difference that makes an obstacle stand out no longer fits.
_DARKEST, _BRIGHTEST = 28.0, 228.0
# A smaller patch that cannot be seen stands out from the rest, and is judged as such.
_MOST_UNSEEN = 0.2
# Of the detail 8 to 40 px wide, in grey levels. The smoothest tarmac keeps more through H.264.
_LEAST_TEXTURE, _TEXTURE_BLOCKS = 0.16, (11, 11)
# Detail is clipped to the first, so that one edge cannot vouch for the blank ground beside it.
# Noise would need a sigma of 20 grey levels to reach the second.
_STRONG, _BOLD = 0.8, 2.0
# The correlation of the detail over 0.5 to 0.8 s. In simulation, grass in downwash keeps 0.5 or
# more, since it sways about its place. Waves disperse, and mostly keep under 0.2. Detail as
# faint as the second, in grey levels, may be mostly an encoder's noise.
_LEAST_PERSISTENCE, _NOISE = 0.35, 0.6
# The motion measured in a frozen view is under 0.1 px, even with noise added after the freeze.
_LEAST_MOVE_SHARE, _FROZEN_NS = 1 / 1500, 2 * NS // 5


def unseen(window: Window, marked: Bools, earlier: GroundMap) -> list[str]:
    """The reasons why too much of the zone is hidden. A marking may be plain, black or white.

    Texture is the covariance of the present detail with that of the same ground in an `earlier`
    view. Noise adds nothing to it, however strong, and nor does dirt that stays with the lens.
    """
    now, before = _details(window, earlier)
    shared = now.clip(-_STRONG, _STRONG) * before.clip(-_STRONG, _STRONG)
    # Swaying grass shares little from view to view, but has bolder detail than any noise.
    shared[cv2.blur(np.minimum(abs(now), 2 * _BOLD), (3, 3)) > _BOLD] = _STRONG**2
    # The erosion takes back what the blur has spread from textured ground into a blank patch.
    least = cv2.erode(cv2.blur(shared, _TEXTURE_BLOCKS), np.ones(_TEXTURE_BLOCKS, np.uint8))
    blocks = window.coarse
    texture, luma = cv2.resize(least, blocks.size)[blocks.zone], blocks.luma[blocks.zone]
    bare = cv2.resize(marked.view(np.uint8), blocks.size)[blocks.zone] == 0
    hidden = {"dark": luma < _DARKEST, "glare": luma > _BRIGHTEST}
    hidden["blank"] = (texture < _LEAST_TEXTURE**2) & ~hidden["dark"] & ~hidden["glare"]
    shares = {name: np.count_nonzero(mask & bare) / bare.size for name, mask in hidden.items()}
    return [max(shares, key=shares.__getitem__)] * bool(sum(shares.values()) > _MOST_UNSEEN)


def is_rigid(window: Window, earlier: GroundMap) -> bool:
    """Whether the texture stays on the surface, as water's does not."""
    now, before = (each.clip(-_BOLD, _BOLD) for each in _details(window, earlier))
    return now.std() < _NOISE or correlation(now.ravel(), before.ravel()) >= _LEAST_PERSISTENCE


def _details(window: Window, earlier: GroundMap) -> list[Floats]:
    """Band-passed luma, now and earlier. The present stands in for ground that was out of view."""
    then = earlier.resampled(window.coarse)
    blocks = window.coarse.luma, np.where(np.isnan(then), window.coarse.luma, then)
    return [each - cv2.blur(each, (5, 5)) for each in map(halved, blocks)]


class Liveness:
    """A view is live while the ground moves in it, as it does under any aircraft in flight.

    Changing pixels prove nothing: a frozen picture may have fresh noise, or a clock drawn on it.
    """

    def __init__(self) -> None:
        self.restart(0)

    def restart(self, stamp_ns: int) -> None:
        self._since, self._since_ns, self._moved_ns = np.eye(3), stamp_ns, stamp_ns

    def update(self, stamp_ns: int, now_from_before: Floats, size: tuple[int, int]) -> None:
        self._since = now_from_before @ self._since
        points = np.array([[1, 1], [3, 1], [3, 3], [1, 3]]) / 4 * size
        moved_px = np.linalg.norm(warp(self._since, points) - points, axis=1).mean()
        if moved_px > _LEAST_MOVE_SHARE * max(size):
            self.restart(stamp_ns)
        elif stamp_ns - self._since_ns > _FROZEN_NS:
            # Summed without end, the least bias in the measured motion would pass for a move.
            self._since, self._since_ns = np.eye(3), stamp_ns

    def frozen(self, stamp_ns: int) -> bool:
        return stamp_ns - self._moved_ns > _FROZEN_NS
