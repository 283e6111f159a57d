"""`simulate` and `demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aerial_track_range.cli import options
from aerial_track_range.cli.console import print_scores, progress
from aerial_track_range.cli.run import run_and_tell
from aerial_track_range.common.errors import InputError
from aerial_track_range.evaluation.scores import WARM_UP_S, scores, warmed_up
from aerial_track_range.evaluation.truth import compare
from aerial_track_range.jobs.job import Job, ResultsFolder
from aerial_track_range.jobs.run import result_files
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.folder import RECORD, Footage, flight_files
from aerial_track_range.simulation.navigation_errors import SIMULATED_GRADES
from aerial_track_range.simulation.scenario import DEMO, MANOEUVRES, TERRAINS, Scenario
from aerial_track_range.writers.folder import OwnedFolder


def _drawn(text: str, **limits: Any) -> Any:
    return typer.Option(help=f"{text} Drawn from the seed unless given.", **limits)


def simulate_command(
    out: Annotated[Path, typer.Option(help="A new folder for the bag and its truth.")],
    seed: Annotated[int, typer.Option(min=0, help="Decides the scene and the flight.")] = 0,
    navigation: Annotated[
        str, typer.Option(metavar="|".join(SIMULATED_GRADES), help="The errors to add.")
    ] = "typical",
    draw: Annotated[int, typer.Option(min=0, help="Decides the navigation errors.")] = 0,
    terrain: Annotated[str | None, _drawn(", ".join(TERRAINS) + ".")] = None,
    manoeuvre: Annotated[str | None, _drawn(", ".join(MANOEUVRES) + ".")] = None,
    height_m: Annotated[float | None, _drawn("Above the ground.", min=8, max=200)] = None,
    down_deg: Annotated[float | None, _drawn("Camera tilt.", min=0, max=90)] = None,
    seconds: Annotated[float, typer.Option(min=1, max=300)] = Scenario.seconds,
    fps: Annotated[float, typer.Option(min=1, max=60)] = Scenario.fps,
    width: Annotated[
        int, typer.Option(min=320, max=3840, help="Of the 16:9 image.")
    ] = Scenario.width,
    objects: Annotated[
        int, typer.Option(min=1, max=1000, help="People and vehicles.")
    ] = Scenario.objects,
    gimbal: Annotated[bool, typer.Option("--gimbal", help="Keep the camera from rocking.")] = False,
    card: Annotated[
        bool,
        typer.Option("--card", help="Also save flight.mp4, and flight.srt with only positions."),
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Render a flight as a ROS 2 bag, with exact truth for pixels and objects."""
    for name, value, allowed in (
        ("navigation", navigation, SIMULATED_GRADES),
        ("terrain", terrain, TERRAINS),
        ("manoeuvre", manoeuvre, MANOEUVRES),
    ):
        if value is not None and value not in allowed:
            raise InputError(f"--{name} must be one of {', '.join(allowed)}, not {value!r}.")
    asked = {"terrain": terrain, "manoeuvre": manoeuvre, "height_m": height_m, "down_deg": down_deg}
    fixed = {name: value for name, value in asked.items() if value is not None}
    size = {"width": width, "height": round(width * 9 / 16)}
    _render(
        Scenario.drawn(
            seed, seconds=seconds, fps=fps, objects=objects, gimbal=gimbal, **size, **fixed
        ),
        out,
        navigation,
        draw,
        overwrite,
        card,
    )
    typer.echo(f"The bag is {out / 'bag'}; its truth lies beside it.")


def demo_command(
    out: Annotated[Path, typer.Option(help="The folder for the flight and the results.")] = Path(
        "demo"
    ),
    overwrite: options.Overwrite = False,
) -> None:
    """Render a short flight over hills, range it with the bundled detector, and show the error."""
    flight = out / "flight"
    job = Job(flight / "bag", out, points=flight / "true_points.csv", overwrite=overwrite)
    _require_empty(out, overwrite)
    ResultsFolder(job, result_files(job, Settings()))  # refuses before the flight is replaced
    _render(DEMO, flight, "typical", 0, overwrite)
    run_and_tell(job, Settings())
    typer.echo(
        f"\nAgainst the simulator's truth, with typical navigation errors, from {WARM_UP_S:g} s in:"
    )
    print_scores(
        {kind: scores(warmed_up(compared)) for kind, compared in compare(out, flight).items()}
    )
    typer.echo(f"\nWatch {out / 'annotated.mp4'}")


def _render(
    scenario: Scenario, path: Path, grade: str, draw: int, overwrite: bool, card: bool = False
) -> None:
    _require_empty(path, overwrite)
    folder = OwnedFolder(path, RECORD, flight_files(card), overwrite)
    with progress("Rendering") as report:
        footage = Footage(scenario, report)
    with folder.writing(lambda: footage.describe(grade, draw)):
        footage.write_files(path, grade, draw, card)


def _require_empty(folder: Path, overwrite: bool) -> None:
    """Made-up flights are not mixed with a user's files unasked."""
    if not overwrite and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another --out, or add --overwrite.")
