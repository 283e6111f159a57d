"""Exact rewrites of the detector's ONNX graph, so that it takes an image's bytes and runs faster.

ONNX Runtime holds INT8 maps with their channels last, and cancels a transposition into that order.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from aerial_track_range.training.network import BLOCK_PX

_Step = tuple[str, list[int]]
_CHANNELS_FIRST, _CHANNELS_LAST = ("Transpose", [0, 3, 1, 2]), ("Transpose", [0, 2, 3, 1])
# Each run of pixels in a row becomes the channels of one cell, which moves no byte.
_AS_RUNS = ("Reshape", [1, 0, -1, 3 * BLOCK_PX])


def regroup_image(graph: onnx.GraphProto) -> None:
    """Makes `blocks` from `image` as `as_blocks` does."""
    steps = [
        _AS_RUNS,
        ("Reshape", [-1, BLOCK_PX, 0, 3 * BLOCK_PX]),
        ("Transpose", [0, 2, 1, 3]),
        ("Reshape", [0, 0, 3 * BLOCK_PX**2]),
        ("Unsqueeze", [0]),
        _CHANNELS_FIRST,
    ]
    _insert(graph, 0, "image", "blocks", steps)
    _take_image(graph)


def convolve_image(graph: onnx.GraphProto) -> None:
    """Has the INT8 stem read the rows of its blocks with a taller kernel, straight from `image`.

    That saves regrouping the image, and turning its bytes into floats and back.
    """
    quantiser = next(node for node in graph.node if graph.input[0].name in node.input)
    stem = next(node for node in graph.node if quantiser.output[0] in node.input)
    stored = next(each for each in graph.initializer if each.name == stem.input[3])
    outputs, _, rows, columns = stored.dims
    filters = numpy_helper.to_array(stored).reshape(outputs, BLOCK_PX, -1, rows, columns)
    filters = filters.transpose(0, 2, 3, 1, 4).reshape(outputs, -1, rows * BLOCK_PX, columns)
    stored.CopyFrom(numpy_helper.from_array(filters, stored.name))
    for attribute in stem.attribute:
        if attribute.name in ("kernel_shape", "strides", "pads"):
            attribute.ints[::2] = [BLOCK_PX * each for each in attribute.ints[::2]]
    graph.node.remove(quantiser)
    _insert(graph, 0, "image", stem.input[0], [_AS_RUNS, _CHANNELS_FIRST])
    _take_image(graph)


def enlarge_by_copying(graph: onnx.GraphProto) -> None:
    """Doubles a map by writing its cells and then its rows twice, which is faster than `Resize`."""
    for node in [each for each in graph.node if each.op_type == "Resize"]:
        maker = next(each for each in graph.node if node.input[0] in each.output)
        channels = next(each.dims[0] for each in graph.initializer if each.name == maker.input[3])
        steps = [
            _CHANNELS_LAST,
            ("Concat", [3]),
            ("Unsqueeze", [2]),
            ("Concat", [2]),
            ("Reshape", [1, -1, 1, 0, 0]),
            ("Reshape", [1, 0, -1, channels]),
            _CHANNELS_FIRST,
        ]
        index = list(graph.node).index(node)
        _insert(graph, index, node.input[0], node.output[0], steps)
        graph.node.remove(node)
        graph.node.remove(next(each for each in graph.node if node.input[-1] in each.output))


def _take_image(graph: onnx.GraphProto) -> None:
    shape: list[int | str] = [1, "rows", "columns", 3]
    graph.input[0].CopyFrom(helper.make_tensor_value_info("image", TensorProto.UINT8, shape))
    del graph.value_info[:]  # some were of the shapes before the rewrite


def _insert(graph: onnx.GraphProto, at: int, first: str, last: str, steps: Sequence[_Step]) -> None:
    """A chain of nodes. In a shape, 0 keeps that axis's length; `Concat` joins a map to itself."""
    names = [first, *(f"{last}_step_{index}" for index in range(1, len(steps))), last]
    for index, (operation, numbers) in enumerate(steps):
        before, after = names[index : index + 2]
        if operation == "Transpose":
            node = helper.make_node(operation, [before], [after], perm=numbers)
        elif operation == "Concat":
            node = helper.make_node(operation, [before, before], [after], axis=numbers[0])
        else:
            by = numpy_helper.from_array(np.array(numbers, np.int64), f"{after}_by")
            graph.initializer.append(by)
            node = helper.make_node(operation, [before, by.name], [after])
        graph.node.insert(at + index, node)
