"""`run`: the whole chain on a recorded flight."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from aerial_track_range.cli import options
from aerial_track_range.cli.console import progress
from aerial_track_range.cli.options import topic_option
from aerial_track_range.common.errors import InputError
from aerial_track_range.jobs.job import Job
from aerial_track_range.jobs.run import run
from aerial_track_range.settings import RULES, Settings
from aerial_track_range.tracking.lock.status import Designation


def run_command(
    recording: options.Input,
    out: options.Out,
    telemetry: options.Telemetry = None,
    time_offset: options.TimeOffset = None,
    camera: options.Camera = None,
    fov: options.FieldOfView = None,
    look: Annotated[
        str | None, typer.Option(metavar="DOWN,HEADING", help=RULES["look_deg"].text)
    ] = None,
    dem: options.Dem = None,
    model: options.Model = None,
    navigation: options.Navigation = None,
    preset: options.Preset = None,
    config: options.Config = None,
    setting: options.Assignments = None,
    detections: Annotated[
        Path | None, typer.Option(help="Use these boxes and skip the detector.")
    ] = None,
    points: Annotated[
        Path | None, typer.Option(help="Also range these pixels (CSV: frame,u,v).")
    ] = None,
    lock: Annotated[
        str | None,
        typer.Option(metavar="FRAME,X1,Y1,X2,Y2|auto", help="Follow one object; writes lock.csv."),
    ] = None,
    lines: options.Lines = False,
    bag: Annotated[
        bool, typer.Option("--bag", help="Also write the results as an MCAP bag.")
    ] = False,
    video: options.Video = True,
    report: Annotated[bool, typer.Option(help="Write report.html and the maps.")] = True,
    overwrite: options.Overwrite = False,
    image_topic: options.ImageTopic = None,
    camera_info_topic: Annotated[str | None, topic_option("CameraInfo")] = None,
    odometry_topic: Annotated[str | None, topic_option("Odometry or PoseStamped")] = None,
    fix_topic: Annotated[str | None, topic_option("NavSatFix")] = None,
    range_topic: Annotated[str | None, topic_option("Range")] = None,
    imu_topic: Annotated[str | None, topic_option("Imu")] = None,
    gimbal_topic: Annotated[str | None, topic_option("gimbal attitude")] = None,
) -> None:
    """Find, follow and range the people and vehicles in a recorded flight."""
    settings = options.settings_from(
        config,
        setting,
        camera=camera,
        field_of_view_deg=fov,
        look_deg=look and options.numbers("--look", look, "DOWN,HEADING"),
        dem=dem,
        model=model,
        navigation=navigation,
        preset=preset,
        auto_lock=lock == "auto" or None,
    )
    topics = options.given(
        image=image_topic,
        camera_info=camera_info_topic,
        odometry=odometry_topic,
        fix=fix_topic,
        range=range_topic,
        imu=imu_topic,
        gimbal=gimbal_topic,
    )
    choice = None if lock in (None, "auto") else _designation(str(lock))
    run_and_tell(
        Job(
            recording,
            out,
            detections,
            points,
            topics,
            video,
            overwrite,
            choice,
            lines,
            bag,
            telemetry,
            time_offset,
            report,
        ),
        settings,
    )


def _designation(text: str) -> tuple[int, Designation]:
    with suppress(InputError):
        frame, x1, y1, x2, y2 = options.numbers("--lock", text, "FRAME,X1,Y1,X2,Y2")
        if frame >= 1 and frame % 1 == 0 and x1 < x2 and y1 < y2:
            return int(frame), Designation(box=np.array([x1, y1, x2, y2]))
    raise InputError(
        f"--lock {text} should be auto, or a frame from 1 and a box's top-left and bottom-right "
        "corners, as in 1,620,310,650,380."
    )


def run_and_tell(job: Job, settings: Settings) -> None:
    with progress("Ranging", shown=not job.lines) as report:
        summary = run(job, settings, report)
    typer.echo(
        f"{summary.frames} frames in {summary.seconds:.1f} s: {summary.rows} sightings, "
        f"{summary.ranged} "
        f"with a range, {summary.reliable} reliable. Results are in {job.out}"
    )
    if job.report:
        typer.echo(f"Open {job.out / 'report.html'}")
    for note in summary.advice:
        typer.echo(note)
    if job.lock or settings.auto_lock:
        typer.echo(f"The lock held in {summary.locked} frames; see lock.csv.")
    if summary.provider not in (None, "CPU"):
        typer.echo(f"The detector ran on {summary.provider}.")
