"""The options that several commands share, and the settings that they add up to."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.documents import parse_yaml
from aerial_track_range.readers.settings_file import read_settings
from aerial_track_range.settings import RULES, Settings


def setting_option(name: str) -> Any:
    choices = "|".join(RULES[name].choices)
    return typer.Option(help=RULES[name].text, metavar=choices or "FILE", show_default=False)


def topic_option(kind: str) -> Any:
    return typer.Option(help=f"The {kind} topic, where a bag has several.", rich_help_panel="Bags")


Input = Annotated[
    Path,
    typer.Argument(metavar="INPUT", help="A ROS 2 or ROS 1 bag, a video, or a folder of photos."),
]
Out = Annotated[Path, typer.Option(help="The folder for the results.")]
Model = Annotated[str | None, setting_option("model")]
Camera = Annotated[str | None, setting_option("camera")]
Dem = Annotated[str | None, setting_option("dem")]
Navigation = Annotated[str | None, setting_option("navigation")]
FieldOfView = Annotated[
    float | None, typer.Option(metavar="DEGREES", help=RULES["field_of_view_deg"].text)
]
Telemetry = Annotated[
    Path | None,
    typer.Option(help="A video's flight log or subtitles, where they are not beside or inside it."),
]
TimeOffset = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="From the log's first position to the video's first frame.",
    ),
]
Preset = Annotated[str | None, setting_option("preset")]
Config = Annotated[
    Path | None, typer.Option(help="Settings: YAML, a ROS parameter file, or an earlier run.json.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any setting; may be repeated."),
]
Video = Annotated[bool, typer.Option(help="Write annotated.mp4.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what an earlier run wrote there.")
]
Lines = Annotated[bool, typer.Option("--print", help="Print a line for each object in each frame.")]
ImageTopic = Annotated[str | None, topic_option("image")]


def numbers(option: str, text: str, form: str) -> list[float]:
    """As many as `form` names."""
    with suppress(ValueError):
        found = [float(word) for word, _ in zip(text.split(","), form.split(","), strict=True)]
        if all(map(math.isfinite, found)):
            return found
    raise InputError(f"{option} {text} should be numbers, as in {form}.")


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def settings_from(
    config: Path | None,
    assignments: list[str] | None,
    defaults: dict[str, Any] | None = None,
    **options: Any,
) -> Settings:
    """An option overrides `--set`, which overrides `--config`, and that the command's defaults."""
    values = (defaults or {}) | (read_settings(config) if config else {})
    return Settings.from_mapping(
        values | dict(map(_assignment, assignments or [])) | given(**options)
    )


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text} should read NAME=VALUE, with the value as in YAML.")
    return name.strip(), parse_yaml(value, f"The value of --set {name}")
