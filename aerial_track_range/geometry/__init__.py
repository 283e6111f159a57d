"""Cameras and lenses, rotations, boxes and geodesy."""
