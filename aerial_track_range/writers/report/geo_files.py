"""tracks.geojson, tracks.kml and tracks.gpx: the flight, each object's place, and its route.

Heights are left out of the geometry, since each format wants a datum that a flight may not have.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.writers.report.summaries import Entry, SummaryStore


@dataclass(frozen=True)
class Feature:
    """`places` are longitudes and latitudes: one for a point, and more for a line."""

    name: str
    places: list[list[float]]
    properties: dict[str, Any]


def features(store: SummaryStore, flight: Floats, datum: str | None) -> Iterator[Feature]:
    """`flight` has latitudes and longitudes. Points come before lines, as GPX requires."""
    for _, entry in store.entries():
        if entry.best is not None and np.isfinite(entry.best["latitude_deg"]):
            yield Feature(entry.title, _places(entry.best[None]), _properties(entry, datum))
    for _, entry in store.entries():
        if len(route := entry.route[np.isfinite(entry.route["latitude_deg"])]) > 1:
            about = {"kind": "route", "track_id": entry.track_id, "class": entry.kind}
            yield Feature(f"route of {entry.title}", _places(route), about)
    if len(flight) > 1:
        yield Feature("flight", flight[:, ::-1].round(8).tolist(), {"kind": "flight"})


def geojson(every: Iterator[Feature]) -> Iterator[str]:
    yield '{"type": "FeatureCollection", "features": ['
    for index, each in enumerate(every):
        kind, places = ("LineString", each.places) if each.places[1:] else ("Point", each.places[0])
        feature = {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": places},
            "properties": {"name": each.name, **each.properties},
        }
        yield "," * bool(index) + "\n" + json.dumps(feature)
    yield "\n]}\n"


def _places(marks: Any) -> list[list[float]]:
    return np.column_stack([marks["longitude_deg"], marks["latitude_deg"]]).round(8).tolist()


def _properties(entry: Entry, datum: str | None) -> dict[str, Any]:
    best = entry.best
    numbers = {name: best[name] for name in ("time_s", "range_m", "altitude_m")}
    numbers |= {
        "error_radius_m": math.ceil(best["radius_m"] * 10) / 10,
        "speed_mps": entry.speed_mps,
    }
    numbers |= {"score": entry.score, "first_s": entry.first_s, "last_s": entry.last_s}
    numbers |= {"confidence": entry.confidence}
    return {
        "kind": "object" if entry.track_id else "glimpse",
        "track_id": entry.track_id or None,
        "class": entry.kind,
        "reliable": bool(best["reliable"]),
        **{name: round(float(x), 2) if math.isfinite(x) else None for name, x in numbers.items()},
        "height_datum": datum,
    }
