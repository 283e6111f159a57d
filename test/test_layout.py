"""The direction of imports, and what the stages may not do."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "aerial_track_range"
# A part imports only from the layers before its own.
LAYERS = (
    "common",
    "geometry",
    "navigation",
    "frame settings",
    "detection motion terrain",
    "estimation tracking",
    "ranging",
    "landing",
    "pipeline",
    "readers",
    "landing_watch",
    "writers",
    "simulation",
    "evaluation training",
    "jobs",
    "api",
    "cli nodes",
    "__init__ __main__",
)
LAYER = {part: index for index, parts in enumerate(LAYERS) for part in parts.split()}
CORE = {part for part, layer in LAYER.items() if layer <= LAYER["pipeline"]}
# `Detector(settings)` is public, and opens its own networks.
OPENS_MODELS = {"detection.detector", "detection.model_files", "detection.onnx_model"}
OPENS_MODELS |= {"detection.second_look"}  # which names the verifier's file
FILE_LIBRARIES = set("pathlib os io shutil tempfile pickle av PIL rasterio rosbags yaml".split())
FILE_CALLS = {"open", "imread", "imwrite", "load", "loadtxt", "save", "read_text", "read_bytes"}

TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
}


def imported(module):
    """The full name of everything that it imports."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, module
            yield from (f"{node.module}.{each.name}" for each in node.names)


def own_imports(module):
    names = (
        each.removeprefix(f"{PACKAGE.name}.") for each in imported(module) if PACKAGE.name in each
    )
    return {name for each in names for name in (each, each.rpartition(".")[0]) if name in TREES}


def part_of(module):
    return module.partition(".")[0]


def test_the_top_level_holds_only_the_public_modules():
    public = {"__init__", "__main__", "api", "frame", "landing_watch", "pipeline", "settings"}
    assert {module for module in TREES if "." not in module} == public


def test_imports_point_one_way():
    pairs = [(module, other) for module in TREES for other in own_imports(module)]
    across = [(a, b) for a, b in pairs if part_of(a) != part_of(b)]
    assert len(across) > 500
    assert not [(a, b) for a, b in across if LAYER[part_of(b)] >= LAYER[part_of(a)]]


def test_no_modules_import_each_other_in_a_cycle():
    order = TopologicalSorter({module: own_imports(module) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_the_core_opens_no_file_and_knows_neither_ros_nor_a_clock():
    for module in (each for each in TREES if part_of(each) in CORE):
        libraries = set(map(part_of, imported(module)))
        assert "rclpy" not in libraries, module
        assert module == "common.timing" or not libraries & {"time", "datetime"}, module
        if module not in OPENS_MODELS | {"common.threads"}:  # which counts the cores with `os`
            calls = (each.func for each in ast.walk(TREES[module]) if isinstance(each, ast.Call))
            called = {getattr(each, "attr", getattr(each, "id", "")) for each in calls}
            assert not libraries & FILE_LIBRARIES and not called & FILE_CALLS, module


@pytest.mark.parametrize(
    "name",
    [
        "detection.detector.Detector",
        "landing_watch.LandingWatch",
        "settings.Settings",
        "frame.Frame",
    ],
)
def test_the_manuals_classes_are_defined_where_it_imports_them(name):
    module, _, own = f"{PACKAGE.name}.{name}".rpartition(".")
    assert getattr(import_module(module), own).__module__ == module
