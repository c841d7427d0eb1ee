"""The benchmarks still run, and both sides of each still agree. Their figures are not looked at here."""

import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.benchmarks
@pytest.mark.opa
@pytest.mark.helm
@pytest.mark.control_plane
def test_a_quick_run():
    done = subprocess.run([sys.executable, "-m", "benchmarks", "--quick"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 8), done.stdout + done.stderr
