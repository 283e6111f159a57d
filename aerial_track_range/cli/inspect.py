"""`inspect`: what is understood of a file, and what is missing."""

from pathlib import Path
from typing import Annotated

import typer

from aerial_track_range.cli.console import print_json
from aerial_track_range.jobs.inspect import inspect


def inspect_command(
    file: Annotated[
        Path, typer.Argument(help="A video, log, subtitles, bag, photos, calibration or terrain.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one flat JSON object.")] = False,
) -> None:
    """Tell what is understood of a file, and what is missing for ranges."""
    facts = inspect(file)
    missing = facts.pop("missing")
    if as_json:
        print_json(facts | {"missing": " | ".join(missing)})
        return
    for name, value in facts.items():
        if value is not None:
            typer.echo(f"{name:<20} {round(value, 7) if isinstance(value, float) else value}")
    typer.echo(
        "\nMissing:\n" + "\n".join(f"- {each}" for each in missing)
        if missing
        else "\nNothing is missing."
    )
