"""Writes a trained network as ONNX with static INT8 weights and activations."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper
from onnxruntime import quantization

from aerial_track_range.classes import CLASSES
from aerial_track_range.detection.centre_head import OUTPUTS
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.network import Network

_CALIBRATION_CROPS = 160


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, source: CropSource) -> None:
        rng = np.random.default_rng(0)
        self._images = (source.draw(rng).image for _ in range(_CALIBRATION_CROPS))

    def get_next(self) -> dict[str, object] | None:
        image = next(self._images, None)
        return None if image is None else {"unit": image.transpose(2, 0, 1)[None] / np.float32(255)}


def export(network: Network, source: CropSource, path: Path) -> None:
    """The model takes `image`: BGR bytes, 1 by rows by columns by 3, sides a multiple of 32."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exact = Path(folder, "float.onnx")
        free = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("unit", *OUTPUTS)}
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, 64, 64),),
            exact,
            input_names=["unit"],
            output_names=OUTPUTS,
            dynamic_axes=free,
            opset_version=17,
            dynamo=False,
        )
        exactly_bytes = {
            "scale": np.array(1 / 255, np.float32),
            "zero_point": np.array(0, np.uint8),
        }
        quantization.quantize_static(
            exact,
            path,
            _Samples(source),
            quant_format=quantization.QuantFormat.QOperator,
            per_channel=True,
            reduce_range=True,  # x86 processors without VNNI would saturate on 8-bit weights
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod.MinMax,
            extra_options={
                "TensorQuantOverrides": {"unit": [exactly_bytes]},
            },
        )
    model = onnx.load(path)
    _take_bytes(model.graph)
    helper.set_model_props(model, {"classes": json.dumps(list(CLASSES)), "format": "1"})
    onnx.save(model, path)


def _take_bytes(graph: onnx.GraphProto) -> None:
    """The first node turns floats back into the image's own bytes, so feed it those instead."""
    first = next(node for node in graph.node if "unit" in node.input)
    first.CopyFrom(helper.make_node("Transpose", ["image"], first.output, perm=[0, 3, 1, 2]))
    shape: list[int | str] = [1, "rows", "columns", 3]
    graph.input[0].CopyFrom(helper.make_tensor_value_info("image", TensorProto.UINT8, shape))
