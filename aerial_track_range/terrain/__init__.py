"""The ground, worked out from the camera's own motion."""
