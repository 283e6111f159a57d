"""Writes config/params.yaml from the settings' one definition."""

import json
import textwrap
from dataclasses import fields
from pathlib import Path

from aerial_track_range.settings import RULES, Settings

TARGET = Path(__file__).parents[1] / "config" / "params.yaml"
HEADING = """\
# Every setting, at its default. One file serves all the nodes, and `run --config` too.
# A line that is commented out shows an example, because ROS cannot write "unset" or an empty list.
# scripts/settings_reference.py writes this file; copy it to change it.
/**:
  ros__parameters:"""
EXAMPLES = {
    "model_classes": ["person", "car"],
    "classes": ["person"],
    "tile_scale": 1.0,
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
        limits = f" One of: {', '.join(rule.choices)}." if rule.choices else ""
        limits += " From {:g} to {:g}.".format(*rule.span) if rule.span else ""
        line = f"{each.name}: {json.dumps(EXAMPLES.get(each.name, each.default))}"
        comment = [f"# {text}" for text in textwrap.wrap(rule.text + limits, 92)]
        blocks.append("\n".join([*comment, f"# {line}" if each.name in EXAMPLES else line]))
    return f"{HEADING}\n{textwrap.indent((chr(10) * 2).join(blocks), '    ')}\n"


if __name__ == "__main__":
    TARGET.write_text(parameter_file(), encoding="utf-8")
