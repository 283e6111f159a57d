"""Parses users' YAML and JSON, within the limits on size and nesting."""

import json
from pathlib import Path
from typing import Any

import yaml

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import DEEPEST_NESTING, MOST_DOCUMENT_BYTES, MOST_YAML_VALUES

_TOO_DEEP = f"is nested more than {DEEPEST_NESTING} levels deep, which is the limit."


def read_document(path: Path, most_bytes: int = MOST_DOCUMENT_BYTES) -> bytes:
    with path.open("rb") as file:
        content = b""
        while len(content) <= most_bytes and (more := file.read(max(len(content), 2**20))):
            content += more
    if len(content) > most_bytes:
        raise InputError(f"{path} is larger than {most_bytes / 1e6:g} MB, which is the limit.")
    return content


def parse_yaml(text: str | bytes, source: object, loader: Any = yaml.SafeLoader) -> Any:
    """`source` names the text in a refusal."""
    try:
        _require_bounded(text, source)
        return yaml.load(text, loader)
    # PyYAML lets Python's own errors through for a value that does not fit its type.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    content = parse_yaml(read_document(path), path) or {}
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold lines of the form 'name: value'.")
    return content


def read_json(path: Path, most_bytes: int = MOST_DOCUMENT_BYTES) -> Any:
    """Raises ValueError for what is not JSON, so that the caller can say what it expected."""
    try:
        content = json.loads(read_document(path, most_bytes))
    except RecursionError:
        raise InputError(f"{path} {_TOO_DEEP}") from None
    level = [content]
    for _ in range(DEEPEST_NESTING + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    if containers:
        raise InputError(f"{path} {_TOO_DEEP}")
    return content


def _require_bounded(text: str | bytes, source: object) -> None:
    """Measures the parser's events, before anything is built from them."""
    anchors: dict[str | None, tuple[int, int]] = {}  # the levels and the values under each
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor and first value
    deepest, values = [0], 0  # the deepest level so far in the document and in each of those
    for event in yaml.parse(text):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            deepest.append(len(opened))
            anchors[event.anchor] = DEEPEST_NESTING, 0  # an alias inside itself nests for ever
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, first), reached = opened.pop(), deepest.pop()
            anchors[anchor] = reached - len(opened), values - first
            deepest[-1] = max(deepest[-1], reached)
        elif isinstance(event, yaml.AliasEvent):
            levels, count = anchors.get(event.anchor, (0, 1))
            deepest[-1], values = max(deepest[-1], len(opened) + levels), values + count
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if deepest[-1] > DEEPEST_NESTING:
            raise InputError(f"{source} {_TOO_DEEP}")
        if values > MOST_YAML_VALUES:
            raise InputError(f"{source} holds over {MOST_YAML_VALUES:,} values, the limit.")
