"""An Approval as an object to submit or save."""

import hashlib
import re

from podfit.model.approval import API_VERSION
from podfit.model.fields import Json

_LONGEST_NAME = 63


def approval_object(spec: Json, name: str | None = None) -> Json:
    return {"apiVersion": API_VERSION, "kind": "Approval", "metadata": {"name": name or _name_for(spec)}, "spec": spec}


def _name_for(spec: Json) -> str:
    """The same grant gets the same name, so making it again renews it and replaces no other."""
    grant = {key: value for key, value in spec.items() if key not in ("expires", "approvedBy", "reason")}
    digest = hashlib.sha256(repr(grant).encode()).hexdigest()[:6]
    words = "-".join([*spec["namespaces"], *spec.get("models", ["launch"])]).replace("*", "any").lower()
    stem = re.sub(r"[^a-z0-9]+", "-", words)[: _LONGEST_NAME - len(digest) - 1].strip("-")
    return f"{stem or 'approval'}-{digest}"
