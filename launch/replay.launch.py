"""Plays a bag through the nodes."""

from pathlib import Path

from aerial_track_range.nodes.launching import actions
from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription(actions("replay", Path(__file__).parents[1]))
