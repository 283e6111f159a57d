"""`detect`: the detector alone."""

from typing import Annotated

import typer

from aerial_track_range.cli import options
from aerial_track_range.cli.console import progress
from aerial_track_range.detection.detections import USUAL_SCORE
from aerial_track_range.jobs.detect import detect
from aerial_track_range.jobs.job import Job, skipped_note


def detect_command(
    recording: options.Input,
    out: options.Out,
    min_score: Annotated[
        float | None,
        typer.Option(help=f"Leave out weaker boxes. {USUAL_SCORE} by default; 0.1 suits `track`."),
    ] = None,
    model: options.Model = None,
    preset: options.Preset = None,
    config: options.Config = None,
    setting: options.Assignments = None,
    video: options.Video = False,
    overwrite: options.Overwrite = False,
    image_topic: options.ImageTopic = None,
) -> None:
    """Find the objects in each frame or photo, and write detections.csv."""
    settings = options.settings_from(
        config, setting, {"min_score": USUAL_SCORE}, min_score=min_score, model=model, preset=preset
    )
    job = Job(
        recording, out, topics=options.given(image=image_topic), video=video, overwrite=overwrite
    )
    with progress("Detecting") as report:
        summary = detect(job, settings, report)
    typer.echo(
        f"{summary.frames} frames in {summary.seconds:.1f} s on {summary.provider}: "
        f"{summary.rows} boxes. Results are in {out}"
    )
    for note in skipped_note(summary.skipped):
        typer.echo(note)
