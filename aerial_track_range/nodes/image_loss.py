"""Notices large images that never arrive, from the small camera_info that is sent with each."""

from collections import deque
from collections.abc import Iterator

from aerial_track_range.nodes.stage import Stage
from aerial_track_range.nodes.subscription import Input

# Fast DDS's default shared-memory segment. What fits into it is not lost in this way.
_SEGMENT_BYTES = 512 * 1024
# Diagnostics periods, of a second each: long enough that one hiccup is not a tenth of them.
_WINDOW = 3
# At either end of the window, an image and its camera_info may fall on different sides.
_STRADDLING = 2
_LEAST_SHARE = 0.9


class ImageLoss:
    """It is quiet in a node that lacks either input."""

    def __init__(self, node: Stage) -> None:
        self._inputs: dict[str, Input] = node.inputs
        self._counts: deque[tuple[int, int]] = deque(maxlen=_WINDOW + 1)
        node.health.warnings.append(self._check)

    def _check(self) -> Iterator[tuple[str, str]]:
        images, infos = self._inputs.get("image"), self._inputs.get("camera_info")
        if not (images and infos and infos.count and images.offered):
            return
        if images.count and self._counts and not self._counts[-1][0]:
            self._counts.clear()  # the two topics are not connected at the same moment
        self._counts.append((images.count, infos.count))
        came, sent = images.count - self._counts[0][0], infos.count - self._counts[0][1]
        large = images.latest is None or len(images.latest.data) > _SEGMENT_BYTES
        if large and len(self._counts) > _WINDOW and came + _STRADDLING < _LEAST_SHARE * sent:
            yield (
                "image loss",
                f"Only {came} of the camera's last {sent} images arrived, going by camera_info. "
                "Start the camera with FASTRTPS_DEFAULT_PROFILES_FILE set to this package's "
                "config/large_images.xml. If it has that, send smaller or fewer images.",
            )
