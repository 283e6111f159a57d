"""Range, position and speed of people and vehicles, from one drone camera."""

import pkgutil

__version__ = "0.2.0"
# In a source checkout this folder would hide the `msg` package that colcon generates.
__path__ = pkgutil.extend_path(__path__, __name__)
