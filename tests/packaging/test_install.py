"""podfit, installed away from its checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.support.checkout import copy_checkout

pytestmark = pytest.mark.packaging


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options)


def from_a_wheel(source):
    # By way of the source archive, so that a file missing from either shows.
    run("uv", "build", source)
    return next((source / "dist").glob("*.whl"))


def from_git(source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=source)
    return f"podfit @ git+{source.as_uri()}"


@pytest.mark.parametrize("package", [from_a_wheel, from_git])
def test_check_works_with_no_other_program_on_the_path(package, tmp_path):
    source, environment = copy_checkout(tmp_path / "source"), tmp_path / "environment"
    run("uv", "venv", f"--python={sys.executable}", environment)
    run("uv", "pip", "install", f"--python={environment}", package(source))
    shutil.rmtree(source)
    examples = ROOT / "examples"
    command = [environment / "bin/podfit", "check", examples / "kubernetes", examples / "latch/specs", "--format=json"]
    command += [f"--cluster={examples / 'cluster.yaml'}", "--instance-type=m5.large"]
    done = subprocess.run(command, capture_output=True, cwd=tmp_path, env={"PATH": "", "HOME": str(tmp_path)})
    assert (done.returncode, done.stderr) == (1, b"")
    assert [result["allowed"] for result in json.loads(done.stdout)["results"]] == [True, False, True, True]


def test_a_program_that_uses_the_api_ends_quietly():
    # Frozen objects are freed last, after wasmtime's own module.
    program = "import gc, podfit; podfit.check('examples/kubernetes'); gc.freeze()"
    assert run(sys.executable, "-c", program, cwd=ROOT).stderr == b""
