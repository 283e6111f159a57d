"""landing.csv, and the picture of the landing watch."""

from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.landing.window import bounding_box
from aerial_track_range.landing_watch import Landing
from aerial_track_range.writers.canvas import AMBER, CYAN, GREEN, GREY, RED, Canvas
from aerial_track_range.writers.cells import CsvFile, numbers

_COLUMNS = (
    "frame shift_x_px shift_y_px moving_px anomaly zone reasons time_s slope_deg roughness_m "
    "pad_x_px pad_y_px pad_moving pad_forward_m pad_left_m pad_up_m"
)
_COLOURS = {"clear": GREEN, "blocked": RED, "unknown": AMBER}
_INSET = 0.25


class LandingTable(CsvFile):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "landing.csv", _COLUMNS.split())

    def write(self, landing: Landing, time_s: float) -> None:
        verdict, pad, unknown = landing.verdict, landing.pad, np.full(3, np.nan)
        offset_px = pad.pixel - np.divide(landing.frame.size, 2) if pad else unknown[:2]
        self.add(
            [landing.frame.number],
            numbers(landing.shift_px[None], 3),
            numbers(np.array([verdict.moving_px]), 0),
            numbers(np.array([verdict.anomaly]), 2),
            [verdict.zone],
            ["|".join(verdict.reasons)],
            numbers(np.array([time_s]), 3),
            numbers(
                np.array([[landing.relief.slope_deg, landing.relief.roughness_m, *offset_px]]), 2
            ),
            ["" if pad is None or pad.moving is None else str(pad.moving).lower()],
            numbers((landing.place.in_body_m if landing.place else unknown)[None], 3),
        )


def draw_landing(landing: Landing) -> Image:
    """Motion is tinted magenta. The anomaly map is inset, and what it finds is outlined in yellow.
    What stands out is outlined in amber, or in cyan once it is explained."""
    canvas, changes, verdict = Canvas(landing.frame.image), landing.changes, landing.verdict
    image, size = canvas.image, canvas.image.shape[1::-1]
    if changes.moving is not None and changes.anomalies:
        moving, new = (
            cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
            for mask in (changes.moving, changes.anomalies.mask)
        )
        image[moving > 0] = image[moving > 0] // 2 + np.array([127, 0, 127], np.uint8)
        outlines = cv2.findContours(new, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(image, outlines, -1, (0, 255, 255))
        heat = cv2.convertScaleAbs(changes.anomalies.scores, alpha=128)
        inset = cv2.resize(
            cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO), [int(n * _INSET) for n in size]
        )
        image[: len(inset), -inset.shape[1] :] = inset
        canvas.label(np.multiply(landing.frame.size, (1 - _INSET, _INSET)), GREY, ["anomaly map"])
    findings = landing.findings
    for each in findings.objects:
        canvas.box(each.box, RED)
        canvas.label(each.box, RED, [each.name])
    for name, mask in {"unexplained": findings.salient, **findings.explained}.items():
        if findings.window and (parts := findings.window.outlines(mask)):
            colour = AMBER if name == "unexplained" else CYAN
            for part in parts:
                canvas.line(np.vstack([part, part[:1]]), colour)
            canvas.label(bounding_box(max(parts, key=len)), colour, [name])
    if pad := landing.pad:
        canvas.line(np.array([np.divide(landing.frame.size, 2), pad.pixel]), CYAN)
        canvas.label(pad.pixel, CYAN, ["pad, moving" if pad.moving else "pad"])
    if landing.zone is not None:
        canvas.box(landing.zone, _COLOURS[verdict.zone], bold=True)
    reasons = ", ".join(verdict.reasons).replace("_", " ")
    canvas.caption(f"{verdict.zone.upper()}  {reasons}", _COLOURS[verdict.zone])
    return image
