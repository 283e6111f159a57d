"""Labelled images: the formats that people keep them in, and making more from video."""
