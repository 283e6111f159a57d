"""The wheel holds all that the product needs."""

import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

from aerial_track_range import __version__

ROOT = Path(__file__).parents[1]


def test_a_built_wheel_runs_from_any_folder(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(
        ROOT,
        source,
        ignore=shutil.ignore_patterns(".*", "build", "demo", "*.egg-info", "__pycache__"),
    )
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            "--target",
            installed,
            source,
        ],
        check=True,
    )
    shutil.rmtree(source)
    here = {
        "cwd": tmp_path,
        "env": {"PYTHONPATH": str(installed)},
        "check": True,
        "capture_output": True,
        "text": True,
    }
    used = subprocess.run(
        [sys.executable, "-c", "import aerial_track_range as a; print(a.__file__)"], **here
    )
    assert used.stdout.startswith(str(installed))
    program = installed / "bin" / "aerial-track-range"
    subprocess.run(
        [program, "simulate", "--out", "flight", "--seconds", "1", "--width", "640"], **here
    )
    subprocess.run([program, "run", "flight/bag", "--out", "out"], **here)
    assert len((tmp_path / "out" / "tracks.csv").read_text().splitlines()) > 10


def test_both_packages_have_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == __version__


def test_the_notice_names_the_copyleft_in_what_is_installed():
    notice = (ROOT / "NOTICE").read_text()
    for package, terms in {"PyAV": r"x264.*\bGPL", "pymavlink": "LGPL"}.items():
        assert re.search(rf"^- {package}[^-]*{terms}", notice, re.MULTILINE), package
