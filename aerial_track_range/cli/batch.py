"""`batch`: a folder of flights."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from aerial_track_range.cli import options
from aerial_track_range.jobs.batch import batch
from aerial_track_range.jobs.batch_table import Outcome


def batch_command(
    folder: Annotated[Path, typer.Argument(help="Holds videos, bags and folders of photos.")],
    out: Annotated[Path, typer.Option(help="Gets a folder for each flight, and batch.csv.")],
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Your Dask scheduler; else a local one.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Flights at once; by default one for two cores.")
    ] = None,
    camera: options.Camera = None,
    fov: options.FieldOfView = None,
    dem: options.Dem = None,
    model: options.Model = None,
    navigation: options.Navigation = None,
    preset: options.Preset = None,
    config: options.Config = None,
    setting: options.Assignments = None,
    video: options.Video = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Also run finished flights again.")
    ] = False,
) -> None:
    """Run every flight in a folder. Run it again to go on where it stopped."""
    settings = options.settings_from(
        config,
        setting,
        camera=camera,
        field_of_view_deg=fov,
        dem=dem,
        model=model,
        navigation=navigation,
        preset=preset,
    )
    outcomes = batch(
        folder,
        out,
        settings,
        scheduler=scheduler,
        workers=workers,
        video=video,
        overwrite=overwrite,
        tell=_tell,
    )
    counts = Counter(each.status for each in outcomes)
    typer.echo(
        f"{', '.join(f'{n} {status}' for status, n in counts.items())}. See {out / 'batch.csv'}"
    )
    if counts["failed"]:
        raise typer.Exit(1)


def _tell(outcome: Outcome) -> None:
    typer.echo(f"{outcome.flight}: {outcome.status}. {outcome.message}".strip())
