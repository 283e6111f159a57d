"""`landing`: is the ground under a downward camera clear?"""

from typing import Annotated

import numpy as np
import typer

from aerial_track_range.cli import options
from aerial_track_range.cli.console import progress
from aerial_track_range.common.errors import InputError
from aerial_track_range.jobs.job import Job, skipped_note
from aerial_track_range.jobs.landing import landing
from aerial_track_range.settings import RULES


def landing_command(
    recording: options.Input,
    out: options.Out,
    zone: Annotated[
        str | None,
        typer.Option(metavar="X1,Y1,X2,Y2", help="In pixels; by default the middle half."),
    ] = None,
    zone_m: Annotated[float | None, typer.Option(help=RULES["landing_zone_m"].text)] = None,
    pad: Annotated[str | None, typer.Option(metavar="FRAME,U,V", help="Points to the pad.")] = None,
    marker: Annotated[
        str | None, typer.Option(metavar="FAMILY", help=RULES["pad_marker"].text)
    ] = None,
    telemetry: options.Telemetry = None,
    time_offset: options.TimeOffset = None,
    camera: options.Camera = None,
    model: options.Model = None,
    preset: options.Preset = None,
    config: options.Config = None,
    setting: options.Assignments = None,
    video: options.Video = True,
    overwrite: options.Overwrite = False,
    image_topic: options.ImageTopic = None,
) -> None:
    """Watch a descent: how the view moves, and whether the landing zone is clear."""
    settings = options.settings_from(
        config,
        setting,
        landing_zone_px=zone and options.numbers("--zone", zone, "X1,Y1,X2,Y2"),
        landing_zone_m=zone_m,
        pad_marker=marker,
        camera=camera,
        model=model,
        preset=preset,
    )
    pointed = [options.numbers("--pad", pad, "FRAME,U,V")] if pad else []
    if any(frame < 1 or frame % 1 for frame, *_ in pointed):
        raise InputError("The frame in --pad must be a whole number, counted from 1.")
    job = Job(
        recording,
        out,
        topics=options.given(image=image_topic),
        video=video,
        overwrite=overwrite,
        telemetry=telemetry,
        time_offset_s=time_offset,
    )
    with progress("Watching") as report:
        summary = landing(job, settings, {int(n): np.array(pixel) for n, *pixel in pointed}, report)
    counts = ", ".join(f"{count} {name}" for name, count in summary.frames_by_verdict.items())
    typer.echo(
        f"{summary.frames} frames in {summary.seconds:.1f} s: {counts}. Results are in {out}"
    )
    for note in skipped_note(summary.skipped):
        typer.echo(note)
