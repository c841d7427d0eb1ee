"""Finds and reads the settings file."""

import os

from msgspec import structs

from podfit.documents.document import Document
from podfit.documents.load import read_documents
from podfit.documents.typed import convert
from podfit.model.fields import FieldPath
from podfit.model.rules import RULES
from podfit.model.text import did_you_mean
from podfit.settings.schema import Settings

DEFAULT_FILE = "podfit.yaml"
SAVED_APPROVALS = "podfit-approvals.yaml"


def find_settings(path: str | None) -> str | None:
    return path or (DEFAULT_FILE if os.path.exists(DEFAULT_FILE) else None)


def load_settings(path: str) -> Settings:
    """The file's settings, with the paths in them made relative to the working folder."""
    documents = list(read_documents(path))
    if len(documents) > 1:
        raise documents[1].error("a settings file holds one document")
    settings = parse_settings(documents[0]) if documents else Settings()

    def beside(relative: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(path), relative))

    return structs.replace(
        settings,
        cluster=tuple(map(beside, settings.cluster)),
        policy=tuple(map(beside, settings.policy)),
        baseline=beside(settings.baseline) if settings.baseline else None,
    )


def parse_settings(document: Document) -> Settings:
    settings = convert(document, Settings)
    paths: list[tuple[FieldPath, str]] = [(("rules",), rule) for rule in settings.rules]
    for glob, scoped in settings.namespaces.items():
        paths += [(("namespaces", glob, "rules"), rule) for rule in scoped.rules]
    families = {rule.partition("/")[0] for rule in RULES}
    for path, rule in paths:
        # A name outside podfit's families may be a site's own rule, unless it is a near miss.
        hint = did_you_mean(rule, RULES, cutoff=0.5 if rule.partition("/")[0] in families else 0.85)
        if rule not in RULES and (hint or "/" not in rule or rule.partition("/")[0] in families):
            raise document.error(f"rules: unknown rule {rule}.{hint}", (*path, rule))
    return settings


def saved_approvals(settings_path: str | None) -> str:
    """The file that `podfit approve --save` writes: beside the settings, or else in the working folder."""
    return os.path.join(os.path.dirname(settings_path or ""), SAVED_APPROVALS)
