"""One pass over the images for ground features, shared by tracking and terrain."""
