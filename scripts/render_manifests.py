"""Rewrites what is derived from the chart and the settings: manifests/, and the settings in values.schema.json.

Needs helm, and podfit importable. With a folder as its argument, it writes below that instead of the repository.
"""

import json
import subprocess
import sys
from pathlib import Path

from podfit.schemas import schema

ROOT = Path(__file__).resolve().parent.parent
CHART = ROOT / "charts" / "podfit"
HEADING = "# Written by scripts/render_manifests.py. Change the chart, not this file.\n"
NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: podfit\n"
# The mode and the policies are values of their own, and the rest name local files.
NOT_SETTINGS = ("mode", "policy", "cluster", "baseline")
# The chart turns these into regular expressions.
NAMESPACE_GLOB = {"type": "string", "pattern": r"^([a-z0-9*?-]|\[!?[a-z0-9-]+\])+$"}


def rendered(mode: str) -> list[str]:
    command = ["helm", "template", "podfit", str(CHART), "--namespace=podfit", "--include-crds", f"--set=mode={mode}"]
    text = subprocess.run([*command, "--kube-version=1.34.0"], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [f"{document.strip()}\n" for document in f"\n{text}".split("\n---\n") if document.strip()]


def manifests() -> dict[str, str]:
    """The objects that no mode changes are a base. The top folder adds warn mode to it, and enforce/ the other."""
    warn, enforce = rendered("warn"), rendered("enforce")
    folders = {
        "base": ([], [NAMESPACE, *(document for document in warn if document in enforce)]),
        ".": (["base"], [document for document in warn if document not in enforce]),
        "enforce": (["../base"], [document for document in enforce if document not in warn]),
    }
    files = {}
    for folder, (bases, documents) in folders.items():
        files[f"manifests/{folder}/objects.yaml"] = HEADING + "---\n".join(documents)
        files[f"manifests/{folder}/kustomization.yaml"] = (
            f"{HEADING}apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
            f"resources: [{', '.join([*bases, 'objects.yaml'])}]\n"
        )
    return files


def values_schema() -> str:
    """With podfit's own schema under `settings`, so that helm refuses a misspelt key before any pod sees it."""
    values = json.loads((CHART / "values.schema.json").read_text(encoding="utf-8"))
    settings = json.loads(json.dumps(schema("settings")).replace("#/$defs/", "#/definitions/"))
    values["definitions"] = settings.pop("$defs")
    del settings["$schema"]
    for key in NOT_SETTINGS:
        del settings["properties"][key]
    settings["properties"]["namespaces"]["propertyNames"] = NAMESPACE_GLOB
    settings["properties"]["exemptNamespaces"]["items"] = NAMESPACE_GLOB
    values["properties"]["settings"] = settings
    return json.dumps(values, indent=2) + "\n"


def main() -> None:
    target = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT
    for name, text in {**manifests(), "charts/podfit/values.schema.json": values_schema()}.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
