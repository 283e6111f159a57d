"""`evaluate` and `calibrate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from aerial_track_range.cli import options
from aerial_track_range.cli.console import print_detector_scores, print_json, print_scores
from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.detections import USUAL_SCORE
from aerial_track_range.detection.detector import Detector
from aerial_track_range.evaluation import baselines, conformal
from aerial_track_range.evaluation.detection import score_set
from aerial_track_range.evaluation.scores import WARM_UP_S, error_scores, pooled, scores, warmed_up
from aerial_track_range.evaluation.truth import compare
from aerial_track_range.readers.error_model_file import (
    BUNDLED_ERROR_MODEL,
    read_error_models,
    write_error_models,
)
from aerial_track_range.readers.formats.image_files import read_image
from aerial_track_range.readers.labels.search import read_sets
from aerial_track_range.readers.labels.sets import LabelledSet
from aerial_track_range.settings import Settings

Scores = dict[str, dict[str, float]]
_LEAST_RANKED = 0.01


def evaluate_command(
    folder: Annotated[
        Path, typer.Argument(help="A run's results, or labelled images to score the detector on.")
    ],
    truth: Annotated[
        Path | None, typer.Option(help="A folder from `simulate`, a CSV, or a GPX log.")
    ] = None,
    from_s: Annotated[
        float | None,
        typer.Option(help="Leave out the start; by default 2 s of a simulated flight."),
    ] = None,
    model: options.Model = None,
    preset: options.Preset = None,
    setting: options.Assignments = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="The least score for precision and recall.")
    ] = USUAL_SCORE,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with errors as fractions.")
    ] = False,
) -> None:
    """Score a run against the truth, or the detector against labelled images."""
    if truth is None and (folder / "run.json").exists():
        raise InputError(f"{folder} holds a run, so say what to score it against with --truth.")
    if truth is None:
        sets = read_sets(folder)
        settings = options.settings_from(None, setting, model=model, preset=preset)
        scored = score_detector(
            [each for each in sets if each.held_out] or sets, settings, min_score
        )
        (print_json if as_json else print_detector_scores)(scored)
    else:
        (print_json if as_json else print_scores)(_score_run(folder, truth, from_s))


def _score_run(run: Path, truth: Path, from_s: float | None) -> Scores:
    from_s = WARM_UP_S * truth.is_dir() if from_s is None else from_s
    compared = compare(run, truth)
    found = {kind: scores(warmed_up(each, from_s)) for kind, each in compared.items()}
    if truth.is_dir() and "points" in compared:
        for name, range_m in vars(
            baselines.baselines(truth, baselines.feature_tracks(truth))
        ).items():
            found[name] = error_scores(
                warmed_up(replace(compared["points"], range_m=range_m), from_s).error
            )
    return found


def score_detector(sets: list[LabelledSet], settings: Settings, score: float) -> dict[str, Scores]:
    """Precision and recall are for boxes of at least `score`."""
    detector = Detector(replace(settings, min_score=min(score, _LEAST_RANKED)))
    return {
        each.name: score_set(
            each, [detector.detect(read_image(i.path)) for i in each.images], score
        )
        for each in sets
    }


def calibrate_command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of results.")],
    truth: Annotated[
        list[Path], typer.Option(help="One for each run, in the same order, as for `evaluate`.")
    ],
    out: Annotated[Path, typer.Option(help="The error model to write, as JSON.")],
) -> None:
    """Refit the intervals and the reliable flag to your own truth."""
    if len(runs) != len(truth):
        raise InputError(
            f"There are {len(runs)} runs but {len(truth)} --truth; give one for each run."
        )
    if out.exists():
        raise InputError(f"{out} already exists. Choose another --out.")
    models = read_error_models(BUNDLED_ERROR_MODEL)
    compared = [compare(*pair) for pair in zip(runs, truth, strict=True)]
    for kind in models:
        if own := [each[kind] for each in compared if kind in each]:
            models[kind] = conformal.refit(models[kind], own)
            held = scores(pooled(own))["coverage"]
            typer.echo(
                f"{kind}: the intervals of these runs held {held:.0%} of the time; refitted."
            )
    write_error_models(models, out, replace=False)
    if len(runs) < conformal.RUNS_TO_NARROW:
        typer.echo(
            f"With fewer than {conformal.RUNS_TO_NARROW} runs, intervals are widened but never "
            "narrowed."
        )
    typer.echo(f"Use it with: --set error_model={out}")
