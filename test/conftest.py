import subprocess
import sys
from pathlib import Path

import pytest

from aerial_track_range.common.threads import use_one_blas_thread

use_one_blas_thread()

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(
            "the public flights are not part of the repository, and ../shared/data is absent"
        )
    return folder


@pytest.fixture(scope="session")
def command():
    """Runs the command line in a process of its own."""

    def call(*arguments, status=0):
        line = [sys.executable, "-m", "aerial_track_range", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, cwd=ROOT)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return call
