"""What goes into the pipeline: an image, and what the other sensors have said since the last."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.common.images import grey
from aerial_track_range.navigation.readings import Sensors


class Picture(Protocol):
    """Pixels in a decoder's own form, which are converted only as far as they are needed."""

    @property
    def size(self) -> tuple[int, int]: ...

    def bgr(self) -> Image: ...

    def grey(self, longest_px: int) -> Image: ...


@dataclass(frozen=True)
class Frame:
    """`number` counts from 1, an image is BGR, and `name` is a photo's file name.

    A frame that was not `decoded` has the last one's pixels in place of its own.
    """

    number: int
    stamp_ns: int
    source: Image | Picture
    sensors: Sensors = field(default_factory=Sensors)
    name: str = ""
    decoded: bool = True

    @cached_property
    def image(self) -> Image:
        return self.source if isinstance(self.source, np.ndarray) else self.source.bgr()

    @property
    def size(self) -> tuple[int, int]:
        source = self.source
        return (source.shape[1], source.shape[0]) if isinstance(source, np.ndarray) else source.size

    def grey(self, longest_px: int) -> Image:
        source = self.source
        return (
            grey(source, longest_px) if isinstance(source, np.ndarray) else source.grey(longest_px)
        )
