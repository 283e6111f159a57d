"""Distances, positions and speeds, with error bars."""
