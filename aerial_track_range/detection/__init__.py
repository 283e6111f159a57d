"""Boxes from images."""
