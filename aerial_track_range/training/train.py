"""From labelled sets to a model."""

import logging
from copy import deepcopy
from pathlib import Path

from aerial_track_range.common.classes import groups_of
from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.second_look import verifier_of
from aerial_track_range.training.blend import blend
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.descent import Schedule
from aerial_track_range.training.export import export
from aerial_track_range.training.fit import fit
from aerial_track_range.training.material import Material
from aerial_track_range.training.rehearsal import Rehearsal
from aerial_track_range.training.start import starting_network
from aerial_track_range.training.verifier.train import train_verifier

_FINE_TUNING_PACE = 0.25

_log = logging.getLogger(__name__)


def train(
    material: Material,
    out: Path,
    start: str,
    steps: int,
    batch: int,
    pace: float | None = None,
    verifier_steps: int = 0,
    kept_share: float = 0.0,
) -> Path:
    """Gives the model's path. Run again with the same `out`, it goes on where it stopped."""
    if not material.names:
        raise InputError("The images hold no boxes, so there is nothing to learn.")
    network, known = starting_network(start, material.names)
    if kept_share and not known:
        raise InputError("--keep needs a trained model to start from.")
    source = CropSource(network.names, material)
    _log.info("classes: %s", ", ".join(network.names))
    if unchecked := sum(not item.checked for each in material.sets for item in each.images):
        _log.warning(
            "%d images are not ticked as checked; their boxes are taken as true.", unchecked
        )
    schedule = Schedule(steps, batch, pace or (_FINE_TUNING_PACE if known else 1.0))
    unlabelled = set(groups_of(known)).difference(groups_of(material.names))
    rehearsal = Rehearsal(network, known) if unlabelled else None
    out.mkdir(parents=True, exist_ok=True)
    trained = fit(deepcopy(network), source, out / "checkpoint.pt", schedule, rehearsal)
    if kept_share:
        blend(trained, network, known, kept_share, source)
    model = out / "model.onnx"
    verifier_of(model).unlink(missing_ok=True)  # an earlier one knew another detector's mistakes
    export(trained, source, model)
    if verifier_steps:
        train_verifier(trained, source, verifier_of(model), verifier_steps)
    return model
