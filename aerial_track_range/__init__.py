"""Range, position and speed of people and vehicles, from one drone camera."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from aerial_track_range.common.errors import InputError

if TYPE_CHECKING:
    from aerial_track_range.api import Sighting, inspect, run, sightings

__all__ = ["InputError", "Sighting", "inspect", "run", "sightings"]
__version__ = "0.4.0"
# In a source checkout this folder would hide the `msg` package that colcon generates.
__path__ = pkgutil.extend_path(__path__, __name__)


def __getattr__(name: str) -> Any:
    """The API is loaded when first used, so that the nodes need none of the file readers."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.api"), name)
