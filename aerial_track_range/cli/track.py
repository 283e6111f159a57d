"""`track`: the tracker alone."""

from pathlib import Path
from typing import Annotated

import typer

from aerial_track_range.cli import options
from aerial_track_range.cli.console import progress
from aerial_track_range.common.errors import InputError
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.track import track


def track_command(
    detections: Annotated[Path, typer.Argument(help="CSV: frame, x1, y1, x2, y2, score, class.")],
    fps: Annotated[float, typer.Option(help="Frames a second.")],
    out: options.Out,
    config: options.Config = None,
    setting: options.Assignments = None,
    lines: options.Lines = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Give identities to boxes, without their images, and write tracks.csv."""
    if not 0.01 <= fps <= 1000:
        raise InputError(f"--fps must be from 0.01 to 1000, not {fps:g}.")
    job = Job(detections, out, overwrite=overwrite, lines=lines)
    with progress("Tracking", shown=not lines) as report:
        summary = track(job, fps, options.settings_from(config, setting), report)
    typer.echo(
        f"{summary.frames} frames in {summary.seconds:.1f} s: {summary.rows} sightings. "
        f"Results are in {out}"
    )
