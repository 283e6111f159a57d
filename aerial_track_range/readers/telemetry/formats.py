"""The choice of reader for a telemetry file, and the telemetry that comes with a video."""

from pathlib import Path

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.bags.files import is_bag
from aerial_track_range.readers.telemetry.ardupilot import read_bin, read_tlog
from aerial_track_range.readers.telemetry.bag_log import read_bag_log
from aerial_track_range.readers.telemetry.csv_logs import read_csv_log
from aerial_track_range.readers.telemetry.log import Log
from aerial_track_range.readers.telemetry.subtitles import read_subtitles
from aerial_track_range.readers.telemetry.ulog import read_ulog

READERS = {
    ".srt": read_subtitles,
    ".ulg": read_ulog,
    ".bin": read_bin,
    ".tlog": read_tlog,
    ".csv": read_csv_log,
    ".tsv": read_csv_log,
    ".gz": read_csv_log,
}


def read_log(path: Path) -> Log:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if is_bag(path):
        return read_bag_log(path)
    if path.suffix.lower() not in READERS:
        raise InputError(
            f"{path} is not telemetry that can be read: DJI subtitles (.srt), Airdata, Litchi or "
            "plain CSV, a PX4 .ulg, an ArduPilot .bin or .tlog, or a bag. A DJI flight record "
            "(.txt) is encrypted; export it from Airdata as CSV."
        )
    return READERS[path.suffix.lower()](path)


def logs_beside(video: Path) -> list[Path]:
    """The files of the video's name that may be its telemetry, subtitles first."""
    alike = [p for p in sorted(video.parent.iterdir()) if p.stem.lower() == video.stem.lower()]
    return [path for suffix in READERS for path in alike if path.suffix.lower() == suffix]
