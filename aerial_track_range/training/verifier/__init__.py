"""Training of the verifier that gives a detector its second look."""
