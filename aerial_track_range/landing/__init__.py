"""Whether the ground under a descending camera is clear to land on."""
