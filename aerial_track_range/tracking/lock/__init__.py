"""Following one chosen object, by its appearance as well as its motion."""
