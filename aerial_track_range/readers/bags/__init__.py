"""ROS 1 and ROS 2 bags: their files, topics and messages."""
