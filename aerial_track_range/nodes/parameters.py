"""The settings as a node's ROS parameters."""

from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)

from aerial_track_range.common.errors import InputError
from aerial_track_range.nodes.spelling import refuse_near_miss
from aerial_track_range.readers.settings_file import ROS_PARAMETERS
from aerial_track_range.settings import RULES, Rule, Settings


def declare_settings(node: Any, on_change: Callable[[Settings], None]) -> Settings:
    """The node must let any name through, at start and later, so that a misspelt one is named.

    A name that is like none of ours may have been set for all of a robot's nodes.
    """
    given = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
    for name in given:
        if name not in RULES and not name.startswith(ROS_PARAMETERS):
            refuse_near_miss(name, RULES, "setting")
            node.warn(f"The parameter {name} is no setting of ours, so it has no effect here.")
    settings = Settings.from_mapping({name: given[name] for name in given if name in RULES})
    for name in (each.name for each in fields(Settings)):
        if name in given:
            node.undeclare_parameter(name)
        # What only follows the preset is left at 0, so that a dump serves for another preset too.
        value = getattr(settings if name in given else Settings, name)
        value = (list(value) or None) if isinstance(value, tuple) else value
        node.declare_parameter(name, value, _descriptor(RULES[name]), ignore_override=True)

    def change(parameters: list[Any]) -> SetParametersResult:
        nonlocal settings
        changed = {
            each.name: each.value for each in parameters if not each.name.startswith(ROS_PARAMETERS)
        }
        try:
            settings = Settings.from_mapping(asdict(settings) | changed)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        on_change(settings)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)
    return settings


def _descriptor(rule: Rule) -> ParameterDescriptor:
    """Typing is dynamic, so that 45 serves for 45.0 and a setting can be unset."""
    about = ParameterDescriptor(description=rule.text, read_only=not rule.live, dynamic_typing=True)
    if rule.choices:
        about.additional_constraints = f"One of: {', '.join(rule.choices)}"
    if rule.span:
        low, high = map(rule.kind, rule.span)
        if rule.kind is int:
            about.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            about.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return about
