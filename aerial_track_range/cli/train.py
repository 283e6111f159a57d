"""`dataset` and `train`: from recordings to labelled images, and from those to a detector."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from aerial_track_range.cli.console import print_detector_scores, progress
from aerial_track_range.cli.evaluate import score_detector
from aerial_track_range.cli.options import setting_option
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.optional import require
from aerial_track_range.detection.detections import USUAL_SCORE
from aerial_track_range.detection.detector import Detector
from aerial_track_range.jobs.dataset import write_dataset
from aerial_track_range.readers.labels.search import read_sets
from aerial_track_range.settings import Settings
from aerial_track_range.simulation.labelled_frames import write_labelled_frames
from aerial_track_range.training.material import Material
from aerial_track_range.training.pasting.cutouts import read_cutouts
from aerial_track_range.writers.folder import locked

# Far from the seeds of the demo, the tests and the benchmarks.
_FIRST_RENDERED_SEED = 5000


def dataset_command(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", help="Videos or folders of them, bags, photos, or labelled images."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for train/ and val/.")],
    every: Annotated[int, typer.Option(min=1, help="Keep every Nth frame.")] = 10,
    val_share: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of whole videos to hold out.")
    ] = 0.2,
    propose: Annotated[bool, typer.Option(help="Have the detector propose boxes.")] = True,
    model: Annotated[str, setting_option("model")] = "",
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Propose no weaker box.")
    ] = USUAL_SCORE,
) -> None:
    """Sample frames and propose boxes, to correct in the labelme editor."""
    detector = Detector(Settings(model=model, min_score=min_score)) if propose else None
    with progress("Sampling") as report:
        written = write_dataset(inputs, out, every, val_share, detector, report)
    for split, items in written.items():
        boxes = sum(len(item.boxes) for item in items)
        typer.echo(f"{out / split}: {len(items)} new images with {boxes} boxes.")
    if val_share and not written["val"]:
        typer.echo("Frames of one video are too alike to test each other, so none is held out.")
    if not all(item.checked for items in written.values() for item in items):
        typer.echo("Open each folder in labelme to confirm, correct, delete and add boxes.")


def train_command(
    data: Annotated[
        list[Path], typer.Argument(help="Labelled images. Parts named val or test are only scored.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for model.onnx; training resumes from it.")],
    start: Annotated[
        str, typer.Option(help="bundled, an earlier model.onnx, imagenet or random.")
    ] = "bundled",
    mix: Annotated[
        list[Path] | None,
        typer.Option(help="Older labelled images, to fill 40% of each batch; may be repeated."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1)] = 2000,
    batch: Annotated[int, typer.Option(min=2, help="Crops in a step.")] = 16,
    rendered: Annotated[int, typer.Option(min=0, help="Simulated flights to add frames from.")] = 0,
    share: Annotated[
        list[str] | None,
        typer.Option(metavar="SET=SHARE", help="The part of the crops to draw from a set."),
    ] = None,
    cutouts: Annotated[
        Path | None,
        typer.Option(help="Paste these, as CLASS/*.png, with drawn people and drawn clutter."),
    ] = None,
    pace: Annotated[
        float | None,
        typer.Option(min=0.001, max=2, help="Scales the learning rate: 0.25 when fine-tuning."),
    ] = None,
    keep: Annotated[
        float,
        typer.Option(min=0, max=0.5, help="Blend this share of the starting weights back in."),
    ] = 0,
    verifier_steps: Annotated[
        int, typer.Option(min=0, help="Then train a verifier, for a second look; try 1600.")
    ] = 0,
    memory_gb: Annotated[float, typer.Option(min=0, help="For keeping images decoded.")] = 3,
) -> None:
    """Fine-tune or train the detector, and export it as ONNX."""
    found = [each for folder in data for each in read_sets(folder)]
    mixed = [each for folder in mix or [] for each in read_sets(folder) if not each.held_out]
    if not (sets := [each for each in found if not each.held_out]):
        raise InputError(f"{found[0].name} is held out for scoring, and no other set is given.")
    training = require("aerial_track_range.training.train", "Training", "train")
    logging.getLogger("aerial_track_range.training").setLevel(logging.INFO)
    shares, pasted = dict(map(_share, share or [])), read_cutouts(cutouts) if cutouts else {}
    with locked(out):
        if rendered:
            seeds = range(_FIRST_RENDERED_SEED, _FIRST_RENDERED_SEED + rendered)
            write_labelled_frames(seeds, out / "rendered")
            sets += read_sets(out / "rendered")
        material = Material(sets, mixed, shares, pasted, memory_gb * 1e9)
        model = training.train(material, out, start, steps, batch, pace, verifier_steps, keep)
    if held_out := [each for each in found if each.held_out]:
        print_detector_scores(score_detector(held_out, Settings(model=str(model)), USUAL_SCORE))
    typer.echo(f"Use it with: --model {model}")


def _share(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        return name, float(number)
    except ValueError as error:
        raise InputError(f"--share takes SET=SHARE, as in town=0.3, not {text!r}.") from error
