"""Builds rclpy messages by the name of their type."""

from functools import cache
from importlib import import_module
from typing import Any


@cache
def message_type(kind: str) -> Any:
    """`kind` is as in 'sensor_msgs/Image' or 'sensor_msgs/msg/Image'."""
    package, *_, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def make(kind: str, **fields: Any) -> Any:
    return message_type(kind)(**fields)
