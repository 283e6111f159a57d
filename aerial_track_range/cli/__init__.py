"""The `aerial-track-range` command."""

from aerial_track_range.common.threads import use_one_blas_thread

use_one_blas_thread()
