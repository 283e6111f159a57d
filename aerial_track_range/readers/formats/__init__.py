"""Formats that have no meaning of their own: tables, lines, documents, images and MP4."""
