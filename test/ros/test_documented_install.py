"""The install and the autopilot's set-up, as docs/flying.md gives them."""

import json
import os
import re
import subprocess
import sys
from configparser import ConfigParser
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ros_session import planned

from aerial_track_range import __version__

ROOT = Path(__file__).parents[2]
ROSDEP = {"numpy": "numpy", "scipy": "scipy", "opencv": "opencv-python-headless", "yaml": "pyyaml"}


def with_dependencies(requirements, follow=True):
    """The names of the distributions that pip would install."""
    names, waiting = set(), [Requirement(each) for each in requirements]
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        if name not in names and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            names.add(name)
            for found in metadata.distributions(name=name) if follow else ():
                waiting += map(Requirement, found.requires or ())
    return names


def hide_all_but(installed, folder):
    """In a Python that starts with `folder` on its path, of all that setup.cfg can bring."""
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lines = setup["options"]["install_requires"] + setup["options.extras_require"]["all"]
    absent = with_dependencies(lines.strip().splitlines()) - installed
    modules = [
        module
        for module, names in metadata.packages_distributions().items()
        if absent.issuperset(map(canonicalize_name, names))
    ]
    hiding = f"import sys\nsys.modules.update(dict.fromkeys({modules}))"
    (folder / "sitecustomize.py").write_text(hiding)


def test_every_node_and_the_demo_run_on_the_documented_packages_alone(ros, tmp_path, monkeypatch):
    keys = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    installed = {name for key, name in ROSDEP.items() if f"python3-{key}" in keys}
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    hide_all_but(installed, tmp_path)
    (tmp_path / "pip.py").write_text("import json, sys\nprint(json.dumps(sys.argv[2:]))")
    asked = subprocess.check_output([sys.executable, ROOT / "scripts" / "install-python-packages"])
    for words in map(json.loads, asked.splitlines()):
        packages = [word for word in words if not word.startswith("--")]
        installed |= with_dependencies(packages, follow="--no-deps" not in words)
    hide_all_but(installed, tmp_path)
    assert subprocess.run([sys.executable, "-c", "import typer"], capture_output=True).returncode

    calibration = tmp_path / "camera.yaml"
    calibration.write_text(
        "{image_width: 640, image_height: 360, distortion_model: plumb_bob,"
        " camera_matrix: {data: [500, 0, 320, 0, 500, 180, 0, 0, 1]},"
        " distortion_coefficients: {data: [0, 0, 0, 0, 0]}}"
    )
    ros.listen("tracked_ranges")
    ros.start(planned("demo"))
    idle = {"namespace": "idle", "image": "none", "camera": calibration, "landing_target": "px4"}
    ros.start(planned(four_nodes=True, landing=True, **idle))
    ros.next("tracked_ranges", lambda each: each.tracks, patience_s=120)
    ros.finish(None)


def test_our_init_file_is_installed_after_the_one_that_ament_package_adds(tmp_path):
    """From Lyrical on, rosidl leaves its Python package to a hook of ament_package()."""
    (tmp_path / "__init__.py").touch()
    os.utime(tmp_path / "__init__.py", (0, 0))
    (tmp_path / "hook.cmake").write_text(
        "ament_get_python_install_dir(folder)\n"
        f"install(FILES {tmp_path}/__init__.py DESTINATION ${{folder}}/aerial_track_range)"
    )
    packages = ("rosidl_default_generators", "geometry_msgs", "std_msgs", "vision_msgs")
    for package in packages:
        (tmp_path / f"{package}Config.cmake").write_text(
            "macro(rosidl_generate_interfaces)\n"
            f"  ament_register_extension(ament_package lyrical {tmp_path}/hook.cmake)\n"
            "endmacro()"
        )
    build, prefix = tmp_path / "build", tmp_path / "install"
    options = [f"-D{package}_DIR={tmp_path}" for package in packages]
    options += [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={sys.executable}"]
    subprocess.run(["cmake", "-S", ROOT, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--install", build], check=True, stdout=subprocess.DEVNULL)
    (init,) = prefix.rglob("aerial_track_range/__init__.py")
    assert f'__version__ = "{__version__}"' in init.read_text()


def test_the_recipe_asks_for_every_message_behind_the_topics_that_we_read():
    """MAVROS takes a fix's status from 24, ignores 30 once it has seen 31, and has the gimbal's
    attitude from 285."""
    asked = re.findall(r"message_id: (\d+)", (ROOT / "docs" / "flying.md").read_text())
    assert {24, 30, 31, 32, 33, 285} <= set(map(int, asked))
