"""Writes a trained network as ONNX: in static INT8, and a float twin that can be trained on."""

import json
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from aerial_track_range.common.arrays import Image
from aerial_track_range.detection import second_look
from aerial_track_range.detection.centre_head import OUTPUTS
from aerial_track_range.detection.detector import float_twin
from aerial_track_range.detection.own_network import FORMAT
from aerial_track_range.training import rewrites
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.network import Network, as_blocks
from aerial_track_range.training.verifier.network import Verifier

HALF_SUFFIX = ".half"
_CALIBRATION_CROPS, _OPSET = 160, 17


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Iterator[dict[str, Any]]) -> None:
        self._feeds = feeds

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def export(network: Network, source: CropSource, path: Path) -> None:
    """Both take `image`: BGR bytes, 1 by rows by columns by 3, with sides a multiple of 32."""
    with _scratch() as scratch:
        models = {
            path: _in_int8(network, source, scratch),
            float_twin(path): _in_float(network, scratch),
        }
    for target, model in models.items():
        _write(model, target, classes=json.dumps(network.names), format=FORMAT)


def export_verifier(verifier: Verifier, samples: Image, path: Path) -> None:
    """In static INT8, calibrated on those patches. It takes `patches` and gives `logits`."""
    with _scratch() as scratch:
        torch.onnx.export(
            verifier.eval(),
            (torch.from_numpy(samples[:2]),),
            scratch,
            input_names=["patches"],
            output_names=["logits"],
            dynamic_axes={"patches": {0: "count"}, "logits": {1: "count"}},
            opset_version=_OPSET,
            dynamo=False,
        )
        feeds = ({"patches": some} for some in np.array_split(samples, 16))
        model = _quantised(scratch, feeds, {})
    _write(model, path, classes=json.dumps(verifier.names), verifier_format=second_look.FORMAT)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield Path(folder, "model.onnx")


def _write(model: onnx.ModelProto, path: Path, **metadata: str) -> None:
    helper.set_model_props(model, metadata)
    unfinished = path.with_suffix(".partial")
    unfinished.write_bytes(model.SerializeToString())
    unfinished.replace(path)


def _trace(network: Network, path: Path, folded: bool) -> None:
    torch.onnx.export(
        network.eval(),
        (as_blocks(torch.zeros(1, 64, 64, 3)),),
        path,
        input_names=["unit"],
        output_names=OUTPUTS,
        dynamic_axes={n: {2: f"{n}_rows", 3: f"{n}_columns"} for n in ("unit", *OUTPUTS)},
        opset_version=_OPSET,
        do_constant_folding=folded,
        dynamo=False,
    )


def _quantised(
    scratch: Path, feeds: Iterator[dict[str, Any]], overrides: dict[str, Any]
) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # it advises a pre-processing that tracing has done
    quantization.quantize_static(
        scratch,
        scratch,
        _Samples(feeds),
        quant_format=quantization.QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,  # x86 processors without VNNI would saturate on 8-bit weights
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.MinMax,
        extra_options={"TensorQuantOverrides": overrides},
    )
    logging.disable(logging.NOTSET)
    return onnx.load(scratch)


def _in_int8(network: Network, source: CropSource, scratch: Path) -> onnx.ModelProto:
    _trace(network, scratch, folded=True)
    exactly_bytes = {"scale": np.array(1 / 255, np.float32), "zero_point": np.array(0, np.uint8)}
    rng = np.random.default_rng(0)
    images = (torch.tensor(source.draw(rng).image[None]) for _ in range(_CALIBRATION_CROPS))
    feeds = ({"unit": as_blocks(image).numpy()} for image in images)
    model = _quantised(scratch, feeds, {"unit": [exactly_bytes]})
    rewrites.convolve_image(model.graph)
    rewrites.enlarge_by_copying(model.graph)
    return model


def _in_float(network: Network, scratch: Path) -> onnx.ModelProto:
    """Weights keep PyTorch's names. Filters are stored at half precision, to halve the file."""
    _trace(network, scratch, folded=False)
    model = onnx.load(scratch)
    graph = model.graph
    for tensor in graph.initializer:
        if len(tensor.dims) == 4:
            name, halved = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halved, name + HALF_SUFFIX))
            graph.node.insert(
                0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            )
    graph.initializer.append(numpy_helper.from_array(np.array(255, np.float32), "white"))
    graph.node.insert(0, helper.make_node("Div", ["levels", "white"], ["unit"]))
    graph.node.insert(0, helper.make_node("Cast", ["blocks"], ["levels"], to=TensorProto.FLOAT))
    rewrites.regroup_image(graph)
    return model
