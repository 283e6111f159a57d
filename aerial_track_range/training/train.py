"""From labelled sets to a model."""

import logging
from collections.abc import Sequence
from pathlib import Path

from aerial_track_range.errors import InputError
from aerial_track_range.labels.sets import LabelledSet
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.export import export
from aerial_track_range.training.fit import Schedule, fit
from aerial_track_range.training.rehearsal import Rehearsal
from aerial_track_range.training.start import starting_network

_FINE_TUNING_PACE = 0.25

_log = logging.getLogger(__name__)


def train(
    sets: Sequence[LabelledSet],
    mixed: Sequence[LabelledSet],
    out: Path,
    start: str,
    steps: int,
    batch: int,
) -> Path:
    """Gives the model's path. Run again with the same `out`, it goes on where it stopped."""
    labelled = {name for each in (*sets, *mixed) for name in each.names}
    if not labelled:
        raise InputError("The images hold no boxes, so there is nothing to learn.")
    network, known = starting_network(start, labelled)
    source = CropSource(network.names, sets, mixed)
    _log.info("classes: %s", ", ".join(network.names))
    if unchecked := sum(not item.checked for each in sets for item in each.images):
        _log.warning(
            "%d images are not ticked as checked; their boxes are taken as true.", unchecked
        )
    schedule = Schedule(steps, batch, _FINE_TUNING_PACE if known else 1.0)
    rehearsal = Rehearsal(network, known) if known else None
    out.mkdir(parents=True, exist_ok=True)
    trained = fit(network, source, out / "checkpoint.pt", schedule, rehearsal)
    export(trained, source, out / "model.onnx")
    return out / "model.onnx"
