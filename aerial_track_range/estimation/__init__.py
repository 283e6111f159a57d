"""Visual odometry: the camera's poses, its calibration and the depths of the ground's features."""
