"""DJI's subtitles, in a file or inside the video."""

import calendar
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.text_lines import text_lines
from aerial_track_range.readers.telemetry.log import AS_LOGGED, DAMAGED, Log, Places, Timed, usual

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"
_SHOWN = re.compile(r"\s*(\d{1,4}):(\d\d?):(\d\d?)[,.](\d+)\s*-->")
_DATE = re.compile(r"([12]\d{3})[-./](\d\d?)[-./](\d\d?)\s+(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d{3}))?")
_NAMES = "latitude|longt?itude|rel_alt|abs_alt|altitude|barometer|hb|h|gb_[a-z]+|focal_len|dzoom"
# A value counts only with something after it, since a cut may have shortened the file's last.
_VALUE = re.compile(
    rf"(?<![\w./])({_NAMES})(?:_ratio)?(?:\s*[:(]\s*|\s+)({_NUMBER})(?![.,]?\d|[.,]?\Z)"
)
_GROUP = re.compile(r"\b(gps|rtk|f\.pry|g\.pry)\s*\(([^)]*)\)")
_FIELDS = (
    *("time", "date", "latitude", "longitude", "height", "altitude", "satellites", "focal"),
    *("heading", "pitch", "roll", "gb_yaw", "gb_pitch", "gb_roll"),
)
_ALIASES = {"longtitude": "longitude", "abs_alt": "altitude"}
_ALIASES |= dict.fromkeys(("rel_alt", "barometer", "hb", "h"), "height")


def read_subtitles(path: Path) -> Log:
    return _log(path, _cues(text_lines(path)))


def embedded_subtitles(path: Path) -> Log | None:
    """None for a video without a track of text."""
    with av.open(str(path.absolute())) as container:
        streams = [
            s for s in container.streams.subtitles if s.name in ("mov_text", "subrip", "srt")
        ]
        if not streams:
            return None
        for other in container.streams:  # so that only the text is read from the card
            if other is not streams[0]:
                other.discard = av.stream.Discard.all
        length_bytes = 2 * (streams[0].name == "mov_text")
        return _log(
            path,
            (
                (
                    float(p.pts * p.time_base),
                    bytes(p)[length_bytes:].decode(errors="replace") + "\n",
                )
                for p in container.demux(streams[0])
                if p.pts is not None and p.time_base and p.size > length_bytes
            ),
        )


def _cues(lines: Iterable[str]) -> Iterator[tuple[float, str]]:
    """Each cue's start, which some files leave out, and its text."""
    start_s, text = math.nan, ""
    for line in lines:
        shown = _SHOWN.match(line)
        if (shown or line.strip().isdigit()) and text.strip():
            yield start_s, text
            start_s, text = math.nan, ""
        if shown:
            start_s = int(shown[1]) * 3600 + int(shown[2]) * 60 + float(f"{shown[3]}.{shown[4]}")
        elif not line.strip().isdigit():
            text += line
    if text.strip():
        yield start_s, text


def _log(path: Path, cues: Iterable[tuple[float, str]]) -> Log:
    rows = (_row(start_s, text.lower()) for start_s, text in cues)
    table = np.fromiter((value for row in rows for value in row), float)
    entries = dict(zip(_FIELDS, table.reshape(-1, len(_FIELDS)).T, strict=True))
    if not len(table):
        raise InputError(f"{path} holds no subtitles: it is empty, or was cut short at its start.")
    if not np.isfinite(entries["latitude"]).any():
        raise InputError(f"{path} holds no position: its subtitles have no latitude and longitude.")
    time_s = entries["time"]
    if not np.isfinite(time_s).any():
        if not np.isfinite(entries["date"]).any():
            raise InputError(f"{path} gives its subtitles neither times nor dates.")
        time_s = entries["date"] - np.nanmin(entries["date"])
    latitude, longitude, altitude_m = entries["latitude"], entries["longitude"], entries["altitude"]
    height_m = entries["height"]
    if np.isfinite(height_m).any():  # in joined files, the step between the two shows as a reset
        height_m = np.where(np.isnan(height_m), altitude_m, height_m)
    # What comes before the first position is a title, or the wait for satellites.
    whole = np.isfinite(time_s) & np.isfinite(latitude) & np.isfinite(longitude)
    lost = int(np.count_nonzero(~whole[whole.argmax() :]))
    return Log(
        path,
        "DJI subtitles",
        Places.on_earth(time_s, latitude, longitude, height_m, altitude_m, AS_LOGGED),
        Timed.of(time_s, entries["heading"], entries["pitch"], entries["roll"]),
        Timed.of(time_s, entries["gb_yaw"], entries["gb_pitch"], np.nan_to_num(entries["gb_roll"])),
        focal_mm=Timed.of(time_s, np.where(entries["focal"] > 0, entries["focal"], np.nan)),
        video_time=True,
        satellites=usual(entries["satellites"]),
        dji=True,
        skipped=+Counter({DAMAGED: lost}),
    )


def _row(start_s: float, text: str) -> list[float]:
    written = _first_of_each(_VALUE.findall(text))
    entries = {_ALIASES.get(name, name): _number(value) for name, value in written.items()}
    for name, inside in _first_of_each(_GROUP.findall(text)).items():
        # A comma divides the numbers, unless they have decimal commas.
        parts = re.split(r";|,\s" if re.search(r";|,\d+\D*,\s", inside) else ",", inside)
        numbers = [_number(found[0]) for part in parts if (found := re.search(_NUMBER, part))]
        if len(numbers) != 3:
            continue
        if name.endswith("pry"):
            order = (
                ("pitch", "roll", "heading")
                if name[0] == "f"
                else ("gb_pitch", "gb_roll", "gb_yaw")
            )
        elif inside.rstrip().endswith("m"):  # the Matrice 300, whose third number is of no use
            order = ("latitude", "longitude", "unused")
        else:
            order = ("longitude", "latitude", "satellites")
        entries |= zip(order, numbers, strict=True)
    if "focal_len" in entries:
        # Whole numbers are tenths of a millimetre, and leave out a zoom given in ten-thousandths.
        entries["focal"] = entries["focal_len"] / (
            10 if written["focal_len"].isdigit() and entries["focal_len"] >= 100 else 1
        )
        if entries.get("dzoom", 0) >= 1e4:
            entries["focal"] *= entries["dzoom"] / 1e4
    if math.isnan(start_s) and (date := _DATE.search(text)) and 1 <= int(date[2]) <= 12:
        entries["date"] = (
            calendar.timegm(tuple(map(int, date.groups()[:6]))) + int(date[7] or 0) / 1e3
        )
    entries["time"] = start_s
    return [entries.get(name, math.nan) for name in _FIELDS]


def _first_of_each(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """Where damage has run two cues together, the time is that of the first."""
    first: dict[str, str] = {}
    for name, value in pairs:
        first.setdefault(name, value)
    return first


def _number(text: str) -> float:
    return float(text.replace(",", "."))
