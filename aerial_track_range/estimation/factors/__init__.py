"""The terms of the bundle adjustment's cost, one to a file."""
