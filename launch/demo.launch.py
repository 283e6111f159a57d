"""Renders a flight and plays it through the nodes, again and again."""

from pathlib import Path

from aerial_track_range.nodes.launching import actions
from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription(actions("demo", Path(__file__).parents[1]))
