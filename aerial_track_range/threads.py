"""Keeps the numerical libraries from fighting the stages for a small computer's cores."""

import os
import sys


def use_one_blas_thread() -> None:
    """The matrices here are too small to gain from more. Call before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def spare_cores(busy: int) -> int:
    """From 1 to 4, beyond which the detector gains little."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(max(cores - busy, 1), 4)
