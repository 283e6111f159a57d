"""Seeded flights over rendered terrain, with exact truth."""
