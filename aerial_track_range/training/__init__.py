"""Training of the bundled detector. Needs the `train` extra."""
