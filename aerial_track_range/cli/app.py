"""Puts the commands together, and turns a refusal into one message and exit status 2."""

import gc
import logging
import signal
import sys

import cv2
import typer

from aerial_track_range.cli.batch import batch_command
from aerial_track_range.cli.detect import detect_command
from aerial_track_range.cli.evaluate import calibrate_command, evaluate_command
from aerial_track_range.cli.inspect import inspect_command
from aerial_track_range.cli.landing import landing_command
from aerial_track_range.cli.run import run_command
from aerial_track_range.cli.simulate import demo_command, simulate_command
from aerial_track_range.cli.track import track_command
from aerial_track_range.cli.train import dataset_command, train_command
from aerial_track_range.common.errors import InputError

app = typer.Typer(
    help="Range, position and speed of people and vehicles, from one drone camera.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    run_command,
    inspect_command,
    batch_command,
    detect_command,
    track_command,
    landing_command,
    demo_command,
    simulate_command,
    evaluate_command,
    calibrate_command,
    dataset_command,
    train_command,
):
    app.command(command.__name__.removesuffix("_command"))(command)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # closes the files, as Ctrl-C does
    cv2.setNumThreads(1)  # the stages already run side by side
    gc.freeze()  # or each full collection would walk every imported library
    try:
        app(prog_name="aerial-track-range")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
