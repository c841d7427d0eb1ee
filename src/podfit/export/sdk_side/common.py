"""What the exporters share."""

from __future__ import annotations

import inspect
import json
import os
from importlib import import_module
from typing import Any

Json = dict[str, Any]

IMAGE = "unbuilt:podfit-export"
"""Stands for any image that would have to be built or looked up."""
ROOT = os.getcwd()


def is_users(file: str) -> bool:
    """Under the project's root, and not in a virtual environment that lies there."""
    return (
        file.startswith(os.path.join(ROOT, ""))
        and "site-packages" not in file
        and os.path.dirname(__file__) not in file
    )


def place_of(function: Any) -> Json:
    """The file and line of a function's first decorator."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return {"file": code.co_filename, "line": code.co_firstlineno} if code and is_users(code.co_filename) else {}


def exported(name: str, message: Any, notes: Json) -> Json:
    # Sorted, since protobuf's maps come in no fixed order.
    text = import_module("google.protobuf.json_format").MessageToJson(message, sort_keys=True)
    return {"name": name, "spec": json.loads(text), "notes": notes}
