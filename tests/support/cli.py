"""Drives the command line as a user does."""

import json
import subprocess
import sys
from dataclasses import dataclass

PODFIT = (sys.executable, "-m", "podfit")


@dataclass
class Run:
    returncode: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)


def run(*args, stdin=None, cwd=None, env=None):
    """Runs podfit in a process of its own. A traceback fails the test, whatever was expected."""
    data = stdin.encode() if isinstance(stdin, str) else stdin or b""
    done = subprocess.run([*PODFIT, *map(str, args)], input=data, cwd=cwd, env=env, capture_output=True, timeout=300)
    result = Run(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    return result
