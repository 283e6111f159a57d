"""Finds the ONNX file that a user means: a path, or a model on Hugging Face."""

import re
from pathlib import Path

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.optional import require

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<file>.+))?")


def model_file(name: str) -> Path:
    """`name` is a file, `owner/name`, or `owner/name:file.onnx`.

    A missing path that ends in .onnx, or that lies in a folder here, is never sent to the hub.
    """
    path, parts = Path(name), _HUB_NAME.fullmatch(name)
    if path.is_file():
        return path
    if not parts or parts["repository"].lower().endswith(".onnx") or path.parent.is_dir():
        raise InputError(f"The model {name} is not a file, nor a Hugging Face name (owner/name).")
    hub = require("huggingface_hub", "A model from Hugging Face")
    repository = parts["repository"]
    # Repositories often hold many quantised copies beside model.onnx.
    for pattern in [parts["file"]] if parts["file"] else ["*model.onnx", "*.onnx"]:
        try:
            folder = Path(hub.snapshot_download(repository, allow_patterns=pattern))
        except Exception as error:  # the hub's and its HTTP library's errors share no base
            reason = str(error).splitlines()[0]
            raise InputError(f"{name} cannot be fetched from Hugging Face: {reason}") from error
        found = sorted(folder.glob(pattern if parts["file"] else f"**/{pattern}"))
        if len(found) == 1:
            return found[0]
        if found:
            files = ", ".join(each.relative_to(folder).as_posix() for each in found)
            raise InputError(f"{name} holds {files}. Choose one, as in {repository}:FILE.")
    raise InputError(f"{repository} on Hugging Face holds no {parts['file'] or 'ONNX file'}.")
