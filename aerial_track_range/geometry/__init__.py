"""Camera models, poses over time and geodesy."""
