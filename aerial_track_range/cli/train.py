"""`train`: a detector from labelled images."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from aerial_track_range.labelled_images import find_sets
from aerial_track_range.optional import require
from aerial_track_range.simulation.labelled_frames import write_labelled_frames

# Far from the seeds of the demo, the tests and the benchmarks.
_FIRST_RENDERED_SEED = 5000


def train_command(
    data: Annotated[
        list[Path], typer.Argument(help="Sets of labelled images, or folders of such sets.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for model.onnx; training resumes from it.")],
    steps: Annotated[int, typer.Option(min=1, help="Of 16 crops each.")] = 20_000,
    rendered: Annotated[
        int, typer.Option(min=0, help="Simulated flights to add frames from.")
    ] = 60,
    pretrained: Annotated[
        bool, typer.Option(help="Start from ImageNet weights, which are downloaded.")
    ] = True,
) -> None:
    """Train the detector and export it as INT8 ONNX."""
    sets = [found for folder in data for found in find_sets(folder)]
    crops, fit, export = (
        require(f"aerial_track_range.training.{m}", "Training", "train")
        for m in ("crops", "fit", "export")
    )
    logging.getLogger("aerial_track_range").setLevel(logging.INFO)
    out.mkdir(parents=True, exist_ok=True)
    if rendered:
        write_labelled_frames(
            range(_FIRST_RENDERED_SEED, _FIRST_RENDERED_SEED + rendered), out / "rendered"
        )
        sets.append(out / "rendered")
    source = crops.CropSource(sets)
    export.export(
        fit.fit(source, out / "checkpoint.pt", steps, pretrained), source, out / "model.onnx"
    )
    typer.echo(f"Use it with: --model {out / 'model.onnx'}")
