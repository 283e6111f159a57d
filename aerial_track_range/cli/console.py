"""Progress and tables on the terminal."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

_LABELS = {
    "count": ("true values", "{:.0f}"),
    "answered": ("answered", "{:.1%}"),
    "median_error": ("error, median", "{:.2%}"),
    "p90_error": ("error, 90th percentile", "{:.2%}"),
    "coverage": ("truth inside the 90% interval", "{:.1%}"),
    "half_width": ("interval half-width, median", "{:.1%}"),
    "reliable": ("marked reliable", "{:.1%}"),
    "large_errors_caught": ("errors over 10% flagged", "{:.1%}"),
    "wrong_among_reliable": ("reliable but over 10% off", "{:.2%}"),
    "speed_error_moving_mps": ("speed error, moving", "{:.2f} m/s"),
    "speed_error_parked_mps": ("speed error, parked", "{:.2f} m/s"),
}
_DETECTOR_LABELS = {
    "precision": "precision",
    "recall": "recall",
    "ap50": "AP50",
    "ap50_95": "AP50-95",
}


@contextmanager
def progress(title: str, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the work done and the total, which may be 0 for unknown."""
    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
    )
    task = bar.add_task(title, total=None)

    def report(done: int, total: int) -> None:
        if shown:
            bar.start()  # not before, so that a refusal is the only thing printed
        bar.update(task, completed=done, total=total or None)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


def print_scores(columns: Mapping[str, Mapping[str, float]]) -> None:
    table = Table("", *(name.replace("_", " ") for name in columns), box=None)
    for key, (label, form) in _LABELS.items():
        values = [scores.get(key, math.nan) for scores in columns.values()]
        if not all(map(math.isnan, values)):
            table.add_row(
                label,
                *(
                    "" if math.isnan(v) else "no answer" if math.isinf(v) else form.format(v)
                    for v in values
                ),
            )
    Console(markup=False, highlight=False).print(table)


def print_detector_scores(sets: Mapping[str, Mapping[str, Mapping[str, float]]]) -> None:
    table = Table("set", "class and height", "objects", *_DETECTOR_LABELS.values(), box=None)
    for name, rows in sets.items():
        for index, (subject, scores) in enumerate(rows.items()):
            values = (scores.get(key, math.nan) for key in _DETECTOR_LABELS)
            cells = ("" if math.isnan(value) else f"{value:.3f}" for value in values)
            table.add_row("" if index else name, subject, f"{scores['objects']:.0f}", *cells)
    Console(markup=False, highlight=False).print(table)


def print_json(content: Mapping[str, Any]) -> None:
    """JSON has no NaN or infinity, so they become null."""
    print(json.dumps(json.loads(json.dumps(content), parse_constant=lambda _: None), indent=2))
