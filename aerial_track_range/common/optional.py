"""Imports for features that a plain install leaves out."""

import importlib
from typing import Any

from aerial_track_range.common.errors import InputError


def require(module: str, purpose: str, extra: str = "all") -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs the package {error.name}. Install this project with the extra "
            f"'{extra}', as in: pip install '.[{extra}]'"
            + ". Beside ROS, run: scripts/install-python-packages --all"
            * (extra == "all")
        ) from error
