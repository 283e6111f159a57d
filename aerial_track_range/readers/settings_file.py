"""Settings in a plain YAML file, a ROS parameter file, or an earlier run's run.json."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.documents import read_yaml
from aerial_track_range.settings import RULES

_OUR_NODES = ("detector", "tracker", "terrain", "ranger", "pipeline", "landing")
# ROS adds these to every node, so `ros2 param dump` lists them.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")

_log = logging.getLogger(__name__)


def read_settings(path: Path, node: str | None = None) -> dict[str, Any]:
    """Of a parameter file, the sections are read that ROS would give the `node` of this full
    name. Without one, they are those for any of our nodes, in any namespace.
    """
    content = read_yaml(path)
    sections = dict(_sections(path, content, ""))
    if not sections:
        return dict(content["settings"]) if isinstance(content.get("settings"), dict) else content
    if node:
        ours = [name for name in sections if _selects(name, "/" + node.strip("/"))]
    else:
        ours = [name for name in sections if _node_of(name) in (*_OUR_NODES, "*", "**")]
        # A node may have been renamed, and then its section is known by what it holds.
        renamed = [name for name in sections if sections[name].keys() <= RULES.keys()]
        if not any(sections[name] for name in ours) and not (ours := renamed or ours):
            raise InputError(
                f"{path} has no section for /** or for one of our nodes: {', '.join(_OUR_NODES)}."
            )
    others = any(_node_of(name) not in (*_OUR_NODES, "*", "**") for name in sections)
    values: dict[str, Any] = {}
    for name in ours:
        for key, value in sections[name].items():
            if key not in RULES and others and "*" in _node_of(name):
                _log.warning(
                    "%s: %s is no setting of ours, so it is left to the other nodes.", path, key
                )
            else:
                values[key] = value
    return values


def _sections(
    path: Path, content: dict[Any, Any], name: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's name, whose namespaces may be nested keys, and its parameters less ROS's own."""
    for key, value in content.items():
        if key == "ros__parameters" and name:
            if not isinstance(value or {}, dict):
                raise InputError(f"{path}: {name} should hold lines of the form 'name: value'.")
            yield (
                name,
                {k: v for k, v in (value or {}).items() if not str(k).startswith(ROS_PARAMETERS)},
            )
        elif isinstance(value, dict):
            yield from _sections(path, value, f"{name}/{str(key).strip('/')}")


def _node_of(section: str) -> str:
    return section.rpartition("/")[2]


def _selects(section: str, node: str) -> bool:
    """As in ROS, * stands for one part of a name, and ** for any number of them."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = (wildcards.get(part, "/" + re.escape(part)) for part in section.split("/")[1:])
    return re.fullmatch("".join(parts), node) is not None
