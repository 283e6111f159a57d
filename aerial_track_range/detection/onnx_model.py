"""An ONNX Runtime session on the best accelerator that is installed."""

import logging
from pathlib import Path
from typing import Any

import onnxruntime

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError

GPU_PROVIDERS = ("TensorrtExecutionProvider", "CUDAExecutionProvider")
_CPU = "CPUExecutionProvider"
_BEST_FIRST = (*GPU_PROVIDERS, "OpenVINOExecutionProvider", _CPU)

_log = logging.getLogger(__name__)


def providers(accelerate: bool) -> list[str]:
    installed = onnxruntime.get_available_providers() if accelerate else [_CPU]
    return [name for name in _BEST_FIRST if name in installed]


class OnnxModel:
    """`provider` names what runs it: one that is installed may still fail to start."""

    def __init__(self, path: Path, threads: int, accelerate: bool) -> None:
        self.path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # errors are raised, and would be printed as well
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers(accelerate))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path} cannot be opened as an ONNX model: {error}") from error
        self.inputs = {each.name: each for each in self._session.get_inputs()}
        self.outputs = {each.name: each.shape for each in self._session.get_outputs()}
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.provider: str = self._session.get_providers()[0].removesuffix("ExecutionProvider")
        _log.info("%s runs on ONNX Runtime's %s provider.", path.name, self.provider)

    def run(self, inputs: dict[str, Any]) -> dict[str, Floats]:
        """Each output of a batch of one."""
        outputs = self._session.run(None, inputs)
        return {name: batch[0] for name, batch in zip(self.outputs, outputs, strict=True)}

    def probe(self, inputs: dict[str, Any]) -> dict[str, Floats]:
        """As `run`, where a failure means that the model is not of the kind supposed."""
        try:
            return self.run(inputs)
        except Exception as error:
            raise self.refusal("does not run on one image") from error

    def refusal(self, cause: str, advice: str = "") -> InputError:
        taken = ", ".join(f"{name} {each.shape}" for name, each in self.inputs.items())
        given = ", ".join(f"{name} {shape}" for name, shape in self.outputs.items())
        return InputError(
            f"{self.path} {cause}: it takes {taken} and gives {given}. {advice}".strip()
        )
