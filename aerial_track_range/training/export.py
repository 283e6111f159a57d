"""Writes a trained network as ONNX: in static INT8, and a float twin that can be trained on."""

import json
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from aerial_track_range.detection.centre_head import OUTPUTS
from aerial_track_range.detection.detector import float_twin
from aerial_track_range.detection.own_network import FORMAT
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.network import BLOCK_PX, Network, as_blocks

HALF_SUFFIX = ".half"
_CALIBRATION_CROPS = 160


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, source: CropSource) -> None:
        rng = np.random.default_rng(0)
        self._images = (source.draw(rng).image for _ in range(_CALIBRATION_CROPS))

    def get_next(self) -> dict[str, object] | None:
        image = next(self._images, None)
        return None if image is None else {"unit": as_blocks(torch.tensor(image[None])).numpy()}


def export(network: Network, source: CropSource, path: Path) -> None:
    """Both take `image`: BGR bytes, 1 by rows by columns by 3, with sides a multiple of 32."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        scratch = Path(folder, "model.onnx")
        models = {
            path: _in_int8(network, source, scratch),
            float_twin(path): _in_float(network, scratch),
        }
    for target, model in models.items():
        _take_image(model.graph)
        helper.set_model_props(model, {"classes": json.dumps(network.names), "format": FORMAT})
        unfinished = target.with_suffix(".partial")
        unfinished.write_bytes(model.SerializeToString())
        unfinished.replace(target)


def _trace(network: Network, path: Path, folded: bool) -> None:
    torch.onnx.export(
        network.eval(),
        (as_blocks(torch.zeros(1, 64, 64, 3)),),
        path,
        input_names=["unit"],
        output_names=OUTPUTS,
        dynamic_axes={n: {2: f"{n}_rows", 3: f"{n}_columns"} for n in ("unit", *OUTPUTS)},
        opset_version=17,
        do_constant_folding=folded,
        dynamo=False,
    )


def _in_int8(network: Network, source: CropSource, scratch: Path) -> onnx.ModelProto:
    _trace(network, scratch, folded=True)
    exactly_bytes = {"scale": np.array(1 / 255, np.float32), "zero_point": np.array(0, np.uint8)}
    logging.disable(logging.WARNING)  # it advises a pre-processing that tracing has done
    quantization.quantize_static(
        scratch,
        scratch,
        _Samples(source),
        quant_format=quantization.QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,  # x86 processors without VNNI would saturate on 8-bit weights
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.MinMax,
        extra_options={"TensorQuantOverrides": {"unit": [exactly_bytes]}},
    )
    logging.disable(logging.NOTSET)
    model = onnx.load(scratch)
    # The first node turns floats back into the image's own bytes, so feed it those instead.
    first = next(node for node in model.graph.node if "unit" in node.input)
    first.CopyFrom(helper.make_node("Identity", ["blocks"], first.output))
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
    return model


def _take_image(graph: onnx.GraphProto) -> None:
    """Makes `blocks` from `image` as `as_blocks` does. In a shape, 0 keeps that axis's length."""
    steps = [
        ("Reshape", [1, 0, -1, 3 * BLOCK_PX]),
        ("Reshape", [-1, BLOCK_PX, 0, 3 * BLOCK_PX]),
        ("Transpose", [0, 2, 1, 3]),
        ("Reshape", [0, 0, 3 * BLOCK_PX**2]),
        ("Unsqueeze", [0]),
        ("Transpose", [0, 3, 1, 2]),
    ]
    names = ["image", *(f"regrouped_{index}" for index in range(1, len(steps))), "blocks"]
    for index, (operation, numbers) in enumerate(steps):
        before, after = names[index : index + 2]
        if operation == "Transpose":
            node = helper.make_node(operation, [before], [after], perm=numbers)
        else:
            by = helper.make_tensor(f"{after}_by", TensorProto.INT64, [len(numbers)], numbers)
            graph.initializer.append(by)
            node = helper.make_node(operation, [before, by.name], [after])
        graph.node.insert(index, node)
    shape: list[int | str] = [1, "rows", "columns", 3]
    graph.input[0].CopyFrom(helper.make_tensor_value_info("image", TensorProto.UINT8, shape))
