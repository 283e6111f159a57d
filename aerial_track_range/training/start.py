"""The network that a training starts from."""

import json
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from aerial_track_range.common.classes import CLASSES
from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.detector import BUNDLED_MODEL, float_twin
from aerial_track_range.detection.own_network import FORMAT
from aerial_track_range.training.export import HALF_SUFFIX
from aerial_track_range.training.network import Network
from aerial_track_range.training.pretrained import load_backbone


def starting_network(start: str, labelled: set[str]) -> tuple[Network, tuple[str, ...]]:
    """A network with the `labelled` classes and those that it knows already, and the latter."""
    torch.manual_seed(0)
    if start in ("imagenet", "random"):
        ours = [name for name in CLASSES if name in labelled]
        network = Network((*ours, *sorted(labelled.difference(ours))))
        if start == "imagenet":
            load_backbone(network)
        return network, ()
    known, weights = _read(BUNDLED_MODEL if start == "bundled" else Path(start))
    network = Network((*known, *sorted(labelled.difference(known))))
    # New classes come last, so the old ones keep their channels of each map.
    for name, tensor in network.state_dict().items():
        if not name.endswith("num_batches_tracked"):
            tensor[: len(weights[name])] = weights[name]
    return network, known


def _read(model: Path) -> tuple[tuple[str, ...], dict[str, torch.Tensor]]:
    path = model if model.name.endswith(".float.onnx") else float_twin(model)
    if not path.is_file():
        raise InputError(
            f"--start takes bundled, imagenet, random, or a model from `train`. {path} is missing."
        )
    try:
        content = onnx.load(path)
    except Exception as error:  # protobuf's errors
        raise InputError(f"{path} cannot be opened as an ONNX model: {error}") from error
    metadata = {each.key: each.value for each in content.metadata_props}
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path} is not a model of format {FORMAT} made by `train`.")
    weights = {
        each.name.removesuffix(HALF_SUFFIX): torch.tensor(numpy_helper.to_array(each))
        for each in content.graph.initializer
    }
    # Export stores equal tensors once.
    for node in content.graph.node:
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    return tuple(json.loads(metadata["classes"])), weights
