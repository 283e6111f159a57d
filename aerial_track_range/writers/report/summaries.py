"""What is kept of one object: a picture, its best place, and a thinned history."""

import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.images import shrunk
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.ranging.ranges import Ranges

MARK = np.dtype(
    [
        (name, float)
        for name in "time_s range_m low_m high_m reliable radius_m speed_mps east_m north_m "
        "latitude_deg longitude_deg altitude_m".split()
    ]
)
_MOST_MARKS = 120
_CONTEXT, _LEAST_CROP_PX, _THUMBNAIL_PX = 2.0, 96, 128
_MOVED_M = 3.0


def marks(time_s: float, ranges: Ranges, speed_mps: Floats) -> Floats:
    """A row for each range, in the order of MARK."""
    when = np.full(len(ranges), time_s)
    measures = ranges.range_m, ranges.low_m, ranges.high_m, ranges.reliable, ranges.radius_m
    return np.column_stack([when, *measures, speed_mps, ranges.position_m[:, :2], ranges.geodetic])


@dataclass
class Picture:
    """`box` is the object in the crop, and `seen_from` the aircraft's latitude and longitude."""

    frame: int
    time_s: float
    photo: str
    score: float
    crop: Image
    box: Floats
    seen_from: Floats


def cropped(image: Image, box: Floats) -> tuple[Image, Floats]:
    """At the image's own resolution, with some surroundings; and the box within it."""
    side = max(_CONTEXT * box_math.sizes(box).max(), _LEAST_CROP_PX)
    around = box_math.from_centres(box_math.centres(box), np.full(2, side))
    height, width = image.shape[:2]
    x1, y1 = around[:2].clip(0, (width - 1, height - 1)).astype(int).tolist()
    x2, y2 = around[2:].astype(int).tolist()
    return image[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)].copy(), box - (x1, y1, x1, y1)


@dataclass
class TrackSummary:
    """`track_id` is 0 for a glimpse, which never became a track."""

    track_id: int
    kind: str
    first_s: float
    last_s: float
    picture: Picture
    history: list[Floats] = field(default_factory=list)
    confidence: float = np.nan

    def add(self, mark: Floats) -> None:
        self.history.append(mark)
        if len(self.history) > 2 * _MOST_MARKS:
            self.history = self.history[::2]

    @property
    def title(self) -> str:
        return f"{self.kind} {self.track_id}" if self.track_id else f"possible {self.kind}"

    @property
    def marks(self) -> Any:
        """The ranged sightings, as records of MARK."""
        every = np.array(self.history, float).reshape(-1, len(MARK.names or ()))
        return every[np.isfinite(every[:, 1])].view(MARK)[:, 0]

    @property
    def placed(self) -> Any:
        """The reliable ones that have a place, or failing those, any that have."""
        placed = self.marks[np.isfinite(self.marks["radius_m"])]
        return placed[placed["reliable"] >= placed["reliable"].max(initial=0)]

    @property
    def best(self) -> Any:
        """The latest sighting that is nearly as sure as any, since the object may be moving."""
        if not len(placed := self.placed):
            return self.marks[-1] if len(self.marks) else None
        return placed[placed["radius_m"] <= 1.3 * placed["radius_m"].min()][-1]

    @property
    def speed_mps(self) -> float:
        speeds = self.placed["speed_mps"][np.isfinite(self.placed["speed_mps"])]
        return float(np.median(speeds)) if len(speeds) else np.nan

    @property
    def route(self) -> Any:
        """Empty unless it was reliably seen to move."""
        placed = self.placed[self.placed["reliable"] > 0]
        spread_m = (
            np.hypot(np.ptp(placed["east_m"]), np.ptp(placed["north_m"])) if len(placed) else 0
        )
        return placed if spread_m > _MOVED_M and self.speed_mps > 0.5 else placed[:0]


@dataclass(frozen=True)
class Entry:
    """A finished summary. `outline` is the box as shares of the picture's width and height."""

    title: str
    track_id: int
    kind: str
    first_s: float
    last_s: float
    frame: int
    time_s: float
    photo: str
    score: float
    jpeg: bytes
    size_px: tuple[int, int]
    outline: list[float]
    seen_from: Floats
    marks: Any
    best: Any
    route: Any
    speed_mps: float
    confidence: float

    @classmethod
    def of(cls, summary: TrackSummary) -> "Entry":
        """A person's picture keeps its full resolution."""
        shot, person = summary.picture, summary.kind == "person"
        crop = shot.crop if person else shrunk(shot.crop, _THUMBNAIL_PX)
        jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 95 if person else 80])[1]
        return cls(
            *(summary.title, summary.track_id, summary.kind, summary.first_s, summary.last_s),
            *(shot.frame, shot.time_s, shot.photo, shot.score, jpeg.tobytes()),
            (crop.shape[1], crop.shape[0]),
            (shot.box / np.tile(shot.crop.shape[1::-1], 2)).tolist(),
            *(shot.seen_from, summary.marks, summary.best, summary.route, summary.speed_mps),
            summary.confidence if summary.track_id else shot.score,
        )


class SummaryStore:
    """Finished summarys wait in a temporary file, so a long flight takes no more memory.

    They come back as people and then glimpses, the likeliest first, then the rest by time.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[str, list[tuple[float, int]]] = {
            "people": [],
            "glimpses": [],
            "others": [],
        }

    def add(self, summary: TrackSummary) -> None:
        part = (
            "others" if summary.kind != "person" else "people" if summary.track_id else "glimpses"
        )
        entry, start = Entry.of(summary), self._file.seek(0, 2)
        pickle.dump(entry, self._file)
        self._places[part].append((entry.first_s if part == "others" else -entry.confidence, start))

    @property
    def counts(self) -> dict[str, int]:
        return {part: len(places) for part, places in self._places.items()}

    def entries(self, *parts: str) -> Iterator[tuple[int, Entry]]:
        """Each with a number of its own."""
        for part in parts or self._places:
            for _, start in sorted(self._places[part]):
                self._file.seek(start)
                yield start, pickle.load(self._file)

    def close(self) -> None:
        self._file.close()
