"""The built-in rules, as their Rego METADATA describes them. scripts/build_policy.py writes rules.json."""

import os

import msgspec

from podfit.model.result import Severity


class Rule(msgspec.Struct, frozen=True):
    title: str
    severity: Severity
    description: str
    """Markdown: when the rule fires, and why."""
    remedy: str


with open(os.path.join(os.path.dirname(__file__), "rules.json"), "rb") as _file:
    RULES = msgspec.json.decode(_file.read(), type=dict[str, Rule])
