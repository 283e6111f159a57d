"""From the aircraft's sensor messages to the camera's poses over time."""
