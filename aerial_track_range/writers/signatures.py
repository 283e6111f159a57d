"""Knows our files by how they begin, for folders whose record has no checksums."""

from pathlib import Path
from typing import Any

# The keys that every version has written in each kind of record.
_RECORD_KEYS = {
    "run.json": {"format", "version", "input", "complete", "frames", "settings"},
    "flight.json": {"scenario", "navigation", "draw"},
}
_HEAD_BYTES = 1024
_RESULTS = {
    "tracks.csv": b"frame,time_s,track_id,class,score,state,",
    "frames.csv": b"frame,time_s,stamp_s,flags,",
    "points.csv": b"frame,u,v,range_m,range_low_m,range_high_m,source,",
    "lock.csv": b"frame,state,track_id,",
    "landing.csv": b"frame,shift_x_px,shift_y_px,",
    "annotated.mp4": b"ftyp",
    "report.html": b": flight report</title>",
    "tracks.geojson": b'{"type": "FeatureCollection", "features": [\n',
    "tracks.kml": b'<Style id="person">',
    "tracks.gpx": b'creator="aerial-track-range"',
    "results_bag/metadata.yaml": b"rosbag2_bagfile_information",
    "results_bag/results_bag.mcap": b"\x89MCAP",
}
_FLIGHT = {
    "bag/metadata.yaml": b"rosbag2_bagfile_information",
    "bag/bag.mcap": b"\x89MCAP",
    "flight.mp4": b"x264",
    "flight.srt": b" --> ",
    "detections.csv": b"frame,x1,y1,x2,y2,score,class",
    "true_points.csv": b"frame,u,v,range_m",
    "true_objects.csv": b"frame,track_id,class,",
    "true_camera.csv": b"frame,height_m,metres_per_px",
}
_BY_NAME = {Path(name).name: start for name, start in (_RESULTS | _FLIGHT).items()}


def is_record(name: str, content: Any) -> bool:
    return (
        isinstance(content, dict)
        and content.keys() >= _RECORD_KEYS[name]
        and isinstance(content.get("files", {}), dict)
    )


def unlisted_files(name: str, record: dict[str, Any]) -> list[str]:
    """What may belong to a record of version 0.3, which lists nothing."""
    if not record or name == "flight.json":
        return list(_FLIGHT) if record else []
    # Beside any other run, detections.csv is the user's input.
    detected = record.get("model") and not record.keys() & {"duration_s", "frames_by_verdict"}
    return [*_RESULTS, *["detections.csv"] * bool(detected)]


def looks_ours(file: Path) -> bool:
    with file.open("rb") as content:
        head = content.read(_HEAD_BYTES)
    return not head or _BY_NAME.get(file.name, b"") in head
