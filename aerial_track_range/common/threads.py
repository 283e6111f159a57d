"""Keeps the numerical libraries from fighting the stages for a small computer's cores."""

import os
import sys


def use_one_blas_thread() -> None:
    """The matrices here are too small to gain from more. Call before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def spare_cores() -> int:
    """Those beyond two, from 1 to 4. The detector gains little from more."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(max(cores - 2, 1), 4)
