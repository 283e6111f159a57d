"""Works out a foreign model's classes and layout from its metadata and shapes, without guessing."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aerial_track_range.common.classes import our_name
from aerial_track_range.detection.layouts import LAYOUTS
from aerial_track_range.detection.onnx_model import OnnxModel

# Of COCO's 80 classes, the first nine are those that travel.
_COCO = ("person bicycle car motorcycle airplane bus train truck boat" + " ignore" * 71).split()
_VISDRONE = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor".split()
_CLASS_LISTS = {"coco": _COCO, "visdrone": _VISDRONE}
# The DETR family and end-to-end YOLO list this many boxes. No grid of anchors has as many.
_LISTED_BOXES = 300


def literal(model: OnnxModel, key: str) -> Any:
    """Ultralytics writes its metadata as Python literals, and plain words bare."""
    text = model.metadata.get(key)
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text or "None")
    return text


def listed_classes(given: tuple[str, ...]) -> Sequence[str]:
    """What the `model_classes` setting stands for."""
    return _CLASS_LISTS.get(given[0].lower(), given) if len(given) == 1 else given


def class_names(model: OnnxModel, given: tuple[str, ...], shape: tuple[int, ...]) -> list[str]:
    """By the `model_classes` setting, else the metadata. A raw output for 80 classes is COCO's."""
    names: Any = listed_classes(given)
    names = names or literal(model, "names") or (_COCO if {84, 85} & set(shape) else None)
    if isinstance(names, dict):
        by_number = {str(number): name for number, name in names.items()}
        names = [by_number.get(str(number), "ignore") for number in range(len(names))]
    if not isinstance(names, list | tuple):
        raise model.refusal(
            "does not name its classes",
            "List them in order in the setting model_classes, or set it to [coco] or [visdrone].",
        )
    return [our_name(str(name)) for name in names]


def layout_name(model: OnnxModel, given: str, classes: int, shape: tuple[int, ...]) -> str:
    """`shape` is that of the first output, less its batch axis."""
    rows, columns = shape
    fitting = {
        name
        for name, layout in LAYOUTS.items()
        if (columns == layout.columns(classes) and name not in ("oriented", "dfine"))
        or (rows == layout.columns(classes) and name in ("yolov8", "oriented"))
    }
    if given != "auto":
        if given not in fitting:
            raise model.refusal(f"does not have the layout {given} for {classes} classes")
        return given
    if literal(model, "task") not in (None, "detect", "obb"):
        raise model.refusal(f"is for the task {model.metadata['task']!r}, not detection")
    fitting &= _by_metadata(model)
    raw = {name for name in fitting if LAYOUTS[name].raw}
    if rows == _LISTED_BOXES:
        fitting -= raw
    elif rows > 10 * _LISTED_BOXES and raw:
        fitting = raw
    if not fitting:
        raise model.refusal(f"has no known layout for its {classes} classes")
    if len(fitting) > 1:
        choices = " or ".join(sorted(fitting))
        raise model.refusal("may have several layouts", f"Set model_layout to {choices}.")
    return fitting.pop()


def _by_metadata(model: OnnxModel) -> set[str]:
    task, head, listed, arguments = (literal(model, k) for k in ("task", "head", "end2end", "args"))
    if head == "RTDETRDecoder":
        return {"rtdetr"}
    if task is None:
        return set(LAYOUTS)
    raw, final = ("oriented", "oriented_end_to_end") if task == "obb" else ("yolov8", "end_to_end")
    if listed or (isinstance(arguments, dict) and arguments.get("nms")):
        return {final}
    return {raw, final} if head else {raw, final, "rtdetr"}
