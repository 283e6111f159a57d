"""Identities for boxes, from frame to frame."""
