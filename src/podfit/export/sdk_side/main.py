"""Does one job of `podfit export`, and answers with the specs or with where it failed."""

from __future__ import annotations

import json
import os
import sys
import traceback
from typing import Any

from . import flyte1, flyte2
from .common import Json, is_users

_EXPORTERS = {"flyte2": flyte2.export, "flytekit": flyte1.export_flytekit, "latch": flyte1.export_latch}
_LOOPBACK = (None, "localhost", "127.0.0.1", "::1")


def main(job_file: str) -> None:
    with open(job_file, encoding="utf-8") as file:
        job = json.load(file)
    sys.path[0] = job["root"]
    del sys.argv[1:]
    sys.addaudithook(_stay_offline)
    try:
        answer: Json = {"specs": _EXPORTERS[job["platform"]](job["modules"])}
    except (Exception, SystemExit) as error:
        answer = {"failure": _failure(error)}
    with open(job["answer"], "w", encoding="utf-8") as file:
        json.dump(answer, file)
    # A thread that the user's code left running must not hold up the export.
    os._exit(0)


def _stay_offline(event: str, arguments: tuple[Any, ...]) -> None:
    """Keeps telemetry and version checks at home. It is no sandbox: the user's code is trusted."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in _LOOPBACK:
        raise OSError(f"podfit export runs offline, and this code tried to reach {host}")


def _failure(error: BaseException) -> Json:
    """Placed at the last line of the user's own code that ran."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    file, line = next((place for place in reversed(places) if is_users(place[0])), (None, None))
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    return {"message": f"{type(error).__name__}: {error}", "missing": missing, "file": file, "line": line}
