"""Keeps the numerical libraries from fighting the stages for a small computer's cores."""

import os


def use_one_blas_thread() -> None:
    """The matrices here are too small to gain from more. Call before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
