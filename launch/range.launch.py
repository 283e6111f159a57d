"""A live aircraft. The default topics are MAVROS's."""

from pathlib import Path

from aerial_track_range.nodes.launching import actions
from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription(actions("range", Path(__file__).parents[1]))
