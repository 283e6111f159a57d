"""`run`: the whole chain on a recorded flight."""

from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from aerial_track_range.cli.console import progress
from aerial_track_range.errors import InputError
from aerial_track_range.run import Job, Summary, run
from aerial_track_range.settings import RULES, Settings, read_settings

_WHY_UNRANGED = {
    "no_camera": "no calibration (give --camera)",
    "no_mount": "no usable camera mount",
    "no_navigation": "no position and attitude",
    "short_baseline": "too little movement for the terrain",
    "navigation_mismatch": "navigation that does not match the images",
    "lens_changed": "a lens that has zoomed",
}


def _setting(name: str) -> Any:
    choices = "|".join(RULES[name].choices)
    return typer.Option(help=RULES[name].text, metavar=choices or "FILE", show_default=False)


def _topic(kind: str) -> Any:
    return typer.Option(help=f"The {kind} topic, where a bag has several.", rich_help_panel="Bags")


def run_command(
    recording: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="A ROS 2 or ROS 1 bag, a video, or a folder of photos."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    camera: Annotated[str | None, _setting("camera")] = None,
    dem: Annotated[str | None, _setting("dem")] = None,
    model: Annotated[str | None, _setting("model")] = None,
    navigation: Annotated[str | None, _setting("navigation")] = None,
    preset: Annotated[str | None, _setting("preset")] = None,
    config: Annotated[
        Path | None,
        typer.Option(help="Settings: YAML, a ROS parameter file, or an earlier run.json."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any setting; may be repeated."),
    ] = None,
    detections: Annotated[
        Path | None, typer.Option(help="Use these boxes and skip the detector.")
    ] = None,
    points: Annotated[
        Path | None, typer.Option(help="Also range these pixels (CSV: frame,u,v).")
    ] = None,
    video: Annotated[bool, typer.Option(help="Write annotated.mp4.")] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier run's results.")
    ] = False,
    image_topic: Annotated[str | None, _topic("image")] = None,
    camera_info_topic: Annotated[str | None, _topic("CameraInfo")] = None,
    odometry_topic: Annotated[str | None, _topic("Odometry")] = None,
    fix_topic: Annotated[str | None, _topic("NavSatFix")] = None,
    range_topic: Annotated[str | None, _topic("Range")] = None,
    gimbal_topic: Annotated[str | None, _topic("gimbal attitude")] = None,
) -> None:
    """Find, follow and range the people and vehicles in a recorded flight."""
    flags = _given(camera=camera, dem=dem, model=model, navigation=navigation, preset=preset)
    values = (
        (read_settings(config) if config else {}) | dict(map(_assignment, setting or [])) | flags
    )
    topics = _given(
        image=image_topic,
        camera_info=camera_info_topic,
        odometry=odometry_topic,
        fix=fix_topic,
        range=range_topic,
        gimbal=gimbal_topic,
    )
    run_and_tell(
        Job(recording, out, detections, points, topics, video, overwrite),
        Settings.from_mapping(values),
    )


def run_and_tell(job: Job, settings: Settings) -> Summary:
    with progress("Ranging") as report:
        summary = run(job, settings, report)
    typer.echo(
        f"{summary.frames} frames in {summary.seconds:.1f} s: {summary.rows} sightings, "
        f"{summary.ranged} "
        f"with a range, {summary.reliable} reliable. Results are in {job.out}"
    )
    for flag, frames in summary.frames_by_flag.items():
        if frames > summary.frames / 4:
            typer.echo(f"{frames} frames had {_WHY_UNRANGED[flag]}.")
    return summary


def _given(**options: str | None) -> dict[str, str]:
    return {name: value for name, value in options.items() if value is not None}


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    try:
        if equals:
            return name.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise InputError(f"--set {text} should read NAME=VALUE, with the value as in YAML.")
