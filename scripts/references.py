"""Writes the files that repeat a definition: config/params.yaml, and the messages for bags."""

import json
import re
import textwrap
from dataclasses import fields
from pathlib import Path

from aerial_track_range.settings import RULES, Settings
from aerial_track_range.writers.bag import DEFINITIONS

ROOT = Path(__file__).parents[1]
TARGET = ROOT / "config" / "params.yaml"
HEADING = """\
# Every setting, at its default. One file serves all the nodes, and `run --config` too.
# A line that is commented out shows an example, because ROS cannot write "unset" or an empty list.
# scripts/references.py writes this file; copy it to change it.
/**:
  ros__parameters:"""
EXAMPLES = {
    "model_classes": ["person", "car"],
    "classes": ["person"],
    "search_every_s": 0.0,
    "look_deg": [45.0, 120.0],
    "tile_scale": 1.0,
    "field_of_view_deg": 70.0,
    "landing_zone_m": 4.0,
    "landing_zone_px": [160.0, 90.0, 480.0, 270.0],
    "pad_marker_m": 0.5,
    "mount_down_deg": 45.0,
    "dem_offset_m": 48.0,
    "ground_up_m": 0.0,
    "sizes": ["boat 6.0 2.2 1.5", "glider 7.0 15.0 1.5 airborne"],
    "size_constants": ["person 450"],
}


def parameter_file():
    blocks = []
    for each in fields(Settings):
        rule = RULES[each.name]
        limits = f" One of: {', '.join(filter(None, rule.choices))}." if rule.choices else ""
        limits += " From {:g} to {:g}.".format(*rule.span) if rule.span else ""
        limits += " Can change in flight." * rule.live
        line = f"{each.name}: {json.dumps(EXAMPLES.get(each.name, each.default))}"
        comment = [f"# {text}" for text in textwrap.wrap(rule.text + limits, 92)]
        blocks.append("\n".join([*comment, f"# {line}" if each.name in EXAMPLES else line]))
    return f"{HEADING}\n{textwrap.indent((chr(10) * 2).join(blocks), '    ')}\n"


def definitions():
    """TrackedRangeArray and the types under it, as a bag holds them."""
    standard = ROOT / "test" / "ros" / "interfaces" / "vision_msgs" / "msg"
    parts = {"aerial_track_range/TrackedRange": ROOT / "msg" / "TrackedRange.msg"}
    for name in ("BoundingBox2D", "Pose2D", "Point2D"):
        parts[f"vision_msgs/{name}"] = standard / f"{name}.msg"
    text = (ROOT / "msg" / "TrackedRangeArray.msg").read_text()
    text += "".join(f"{'=' * 80}\nMSG: {name}\n{path.read_text()}" for name, path in parts.items())
    return re.sub(r"\n+", "\n", re.sub(r" *#.*", "", text)).lstrip()


if __name__ == "__main__":
    TARGET.write_text(parameter_file(), encoding="utf-8")
    DEFINITIONS.write_text(definitions(), encoding="utf-8")
