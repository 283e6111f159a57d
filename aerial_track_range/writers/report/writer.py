"""Watches a run, and at its end writes the report and the maps."""

import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from aerial_track_range import __version__
from aerial_track_range.detection.own_network import seen_scale
from aerial_track_range.ranging.result import Result
from aerial_track_range.settings import Settings
from aerial_track_range.writers.report import chart, geo_files
from aerial_track_range.writers.report.mosaic import Mosaic
from aerial_track_range.writers.report.observer import Observer, RangePoints, UnconfirmedDetections
from aerial_track_range.writers.report.summaries import SummaryStore

FILES = ("report.html", "tracks.geojson", "tracks.kml", "tracks.gpx")
_FLIGHT_EVERY_S, _MOST_FLIGHT_POINTS = 0.5, 3000
_PHOTO_MEMORY_S = 120.0
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _clock(time_s: float) -> str:
    minutes, tenths = divmod(round(time_s * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["clock"] = _clock
_TEMPLATES.tests["known"] = math.isfinite


class Report:
    """`about` is asked at the end for the run's own part of the page."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        range_points: RangePoints,
        about: Callable[[], dict[str, Any]],
        photos: bool,
    ) -> None:
        self._folder, self._settings, self._about = folder, settings, about
        self._store, self._mosaic = SummaryStore(), Mosaic()
        memory_s = max(settings.track_memory_s, settings.lock_memory_s) + 1
        self._observer = Observer(self._store, _PHOTO_MEMORY_S if photos else memory_s)
        self._glimpses = UnconfirmedDetections(self._store, range_points)
        self._flight: list[list[float]] = []
        self._every_s, self._flown_s = _FLIGHT_EVERY_S, -np.inf
        self._last: Result | None = None

    def write(self, result: Result, time_s: float) -> None:
        self._glimpses.see(result, time_s)
        if not result.detector_ran:
            return
        self._observer.see(result, time_s)
        self._last = result
        if self._mosaic.due(result.terrain) or result.frame.name:
            self._draw(result)
        if abs(time_s - self._flown_s) >= self._every_s or result.frame.name:
            self._flown_s = time_s
            self._fly(result)

    def close(self) -> None:
        try:
            self._observer.close()
            self._glimpses.close()
            if self._last:
                self._draw(self._last)
                self._fly(self._last)
                self._write_files()
        finally:
            self._store.close()

    def _draw(self, result: Result) -> None:
        self._mosaic.add(
            result.frame, result.terrain, seen_scale(result.frame.size, self._settings)
        )

    def _fly(self, result: Result) -> None:
        if np.isfinite(position_m := result.terrain.camera_m).all():
            self._flight.append([*position_m[:2], *result.terrain.camera_geodetic[:2]])
        if len(self._flight) > _MOST_FLIGHT_POINTS:
            self._flight, self._every_s = self._flight[::2], 2 * self._every_s

    def _write_files(self) -> None:
        about, flight = self._about(), np.reshape(self._flight, (-1, 4))
        ground, on_earth = chart.Ground.of(self._mosaic), flight[np.isfinite(flight[:, 2]), 2:]
        if len(on_earth):

            def features() -> Any:
                return geo_files.features(self._store, on_earth, about["summary"].height_datum)

            self._save("tracks.geojson", geo_files.geojson(features()))
            for name in ("tracks.kml", "tracks.gpx"):
                self._save(name, _TEMPLATES.get_template(name).generate(about, features=features()))
        page = _TEMPLATES.get_template("report.html").generate(
            about,
            version=__version__,
            store=self._store,
            chart=chart,
            ground=ground,
            flight=flight[:, :2] * (1, -1),
            view_box=chart.view_box(ground, flight[:, :2]) if len(flight) else None,
        )
        self._save("report.html", page)

    def _save(self, name: str, pieces: Iterable[str]) -> None:
        """Whole or not at all."""
        draft = self._folder / f".{name}.part"
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(p if p.isprintable() else _NOT_XML.sub("\ufffd", p) for p in pieces)
            draft.replace(self._folder / name)
        finally:
            draft.unlink(missing_ok=True)
