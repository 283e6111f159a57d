"""Turns the mosaic and the accounts into the shapes of the report's map and plots.

The map's units are metres, with x to the east and y to the south.
"""

import base64
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.writers.report.mosaic import Mosaic
from aerial_track_range.writers.round_numbers import round_step

PERSON_PX_PER_M = 7.0
"""Below this a standing person is under 12 pixels tall to the detector."""
PLOT = 180, 56


def data_address(content: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def points(x: Floats, y: Floats) -> str:
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True))


@dataclass(frozen=True)
class Ground:
    """`box` is x, y, width and height. `hectares` were seen closely enough for a person."""

    picture: str
    mask: str
    box: list[float]
    contours: list[str]
    contour_step_m: float
    hectares: float

    @classmethod
    def of(cls, mosaic: Mosaic) -> "Ground | None":
        x, y, width, height = cv2.boundingRect((mosaic.detail > 0).view(np.uint8))
        if not width:
            return None
        layers = mosaic.colour, mosaic.detail, mosaic.up_m
        colour, detail, up_m = (each[y : y + height, x : x + width][::-1] for each in layers)
        seen, close = detail > 0, detail >= PERSON_PX_PER_M
        mask = np.where(close, 255, seen * 85).astype(np.uint8)
        left, top = (mosaic.corner_m + np.array([x, y + height]) * mosaic.cell_m) * (1, -1)
        low_m, high_m = np.quantile(
            up_m[::3, ::3][seen[::3, ::3]] if seen[::3, ::3].any() else up_m[seen], (0.02, 0.98)
        )
        step_m = round_step(max(high_m - low_m, 8) / 8)
        blur = max(width, height) // 80 * 2 + 1
        smooth_m = cv2.blur(np.nan_to_num(up_m), (blur, blur)) / cv2.blur(
            seen * np.float32(1), (blur, blur)
        ).clip(1e-3)
        contours = []
        for level_m in np.arange(np.ceil(low_m / step_m) * step_m, high_m, step_m):
            lines, _ = cv2.findContours(
                (smooth_m > level_m).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
            )
            for line in (each[::4, 0] for each in lines if len(each) > 3 * blur):
                off = (
                    ~seen[line[:, 1], line[:, 0]]
                    | (line == 0).any(axis=1)
                    | (line == (width - 1, height - 1)).any(axis=1)
                )
                pieces = np.split(line * mosaic.cell_m + (left, top), np.flatnonzero(off))
                contours += [points(*piece[1:].T) for piece in pieces if len(piece) > 3]
        return cls(
            data_address(cv2.imencode(".jpg", colour, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()),
            data_address(cv2.imencode(".png", mask)[1].tobytes(), "png"),
            [left, top, width * mosaic.cell_m, height * mosaic.cell_m],
            contours,
            step_m,
            float(close.sum()) * mosaic.cell_m**2 / 1e4,
        )


def view_box(ground: Ground | None, flight_m: Floats) -> list[float]:
    corners = flight_m * (1, -1)
    if ground:
        x, y, width, height = ground.box
        corners = np.vstack([corners, (x, y), (x + width, y + height)])
    size = np.ptp(corners, axis=0).clip(40) * 1.08
    return [*((corners.min(axis=0) + corners.max(axis=0) - size) / 2).tolist(), *size.tolist()]


@dataclass(frozen=True)
class RangePlot:
    """The interval as a band, the range as a line, and its reliable stretches."""

    band: str
    line: str
    reliable: list[str]
    low_m: float
    high_m: float

    @classmethod
    def of(cls, marks: Any) -> "RangePlot":
        marks = marks[[0, 0]] if len(marks) == 1 else marks
        # A few vague ranges at a flight's start must not flatten the rest.
        shown = marks[marks["reliable"] >= marks["reliable"].max()]
        low_m, high_m = np.floor(shown["low_m"].min() * 0.95), np.ceil(shown["high_m"].max() * 1.05)
        span_s = np.ptp(marks["time_s"])
        x = PLOT[0] * (
            (marks["time_s"] - marks["time_s"][0]) / span_s
            if span_s
            else np.linspace(0.4, 0.6, len(marks))
        )
        low, middle, high = (
            PLOT[1] * (high_m - marks[name]) / (high_m - low_m)
            for name in ("low_m", "range_m", "high_m")
        )
        edges = np.flatnonzero(np.diff(marks["reliable"], prepend=0, append=0)).reshape(-1, 2)
        return cls(
            points(np.r_[x, x[::-1]], np.r_[low, high[::-1]]),
            points(x, middle),
            [points(x[a:b], middle[a:b]) for a, b in edges],
            low_m,
            high_m,
        )
