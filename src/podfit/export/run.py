"""Runs the SDK in the user's interpreter, and explains what stops it."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from podfit.export.project import PLATFORM_IMPORTS, Project
from podfit.model.errors import InputError, PodfitError
from podfit.model.fields import Json
from podfit.model.text import printable

_START = "import sys; sys.path[0] = sys.argv[1]; from sdk_side.main import main; main(sys.argv[2])"


def find_python(given: str | None) -> str:
    """Not podfit's own interpreter: that is often a tool's environment, without the SDK."""
    found = shutil.which(given) if given else shutil.which("python") or shutil.which("python3")
    if found is None:
        raise PodfitError(f"{given or 'python'} is not a program. Give your project's interpreter with --python")
    # Not resolved: a virtual environment's interpreter is a link, and must be run by that name.
    return os.path.abspath(found)


def serialize(project: Project, platform: str, python: str, timeout: float) -> list[Json]:
    """Each spec in protobuf's JSON form, with `name`, and under `notes` what the source says of it."""
    with tempfile.TemporaryDirectory() as scratch:
        job, answer = Path(scratch, "job.json"), Path(scratch, "answer.json")
        order = {"platform": platform, "root": str(project.root), "modules": [*project.modules], "answer": str(answer)}
        job.write_text(json.dumps(order), encoding="utf-8")
        try:
            ended = subprocess.run(
                [python, "-B", "-c", _START, os.path.dirname(__file__), str(job)],
                cwd=project.root,
                env=os.environ | {"DO_NOT_TRACK": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise PodfitError(f"importing the source took more than {timeout:g} s. Raise --timeout") from None
        except OSError as error:
            raise PodfitError(f"{python} cannot be run: {error.strerror}") from None
        if not answer.exists():
            last_words = printable(ended.stderr.decode(errors="replace").strip().rpartition("\n")[2])
            raise PodfitError(f"{python} ended with status {ended.returncode} and no specs. {last_words}".strip())
        result = json.loads(answer.read_bytes())
    if "failure" in result:
        raise _explained(result["failure"], platform, python)
    return list(result["specs"])


def _explained(failure: Json, platform: str, python: str) -> PodfitError:
    message = printable(failure["message"])
    if missing := failure["missing"]:
        is_sdk = missing in PLATFORM_IMPORTS.values()
        install = f"{shlex.quote(python)} -m pip install {PLATFORM_IMPORTS[platform]}"
        remedy = f"Install the SDK ({install})" if is_sdk else "Install it there, or import it inside the task's body"
        message = f"{python} cannot import {printable(missing)}. {remedy}, or choose another interpreter with --python"
    return (
        InputError(os.path.relpath(failure["file"]), message, failure["line"])
        if failure["file"]
        else PodfitError(message)
    )
