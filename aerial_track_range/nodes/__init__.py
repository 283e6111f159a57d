"""The ROS 2 nodes. Each only converts, calls and publishes."""

from aerial_track_range.common.threads import use_one_blas_thread

use_one_blas_thread()
