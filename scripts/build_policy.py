"""Builds the Wasm module and the rule table that podfit ships, from policies/. With --check, compares them instead."""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
POLICIES = ROOT / "policies"
ENTRYPOINT = "podfit/builtin_main/findings"


def opa(*arguments: str) -> bytes:
    # Relative paths, because the module records its sources' names.
    return subprocess.run(["opa", *arguments], cwd=POLICIES, check=True, stdout=subprocess.PIPE).stdout


def build_module() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        bundle = str(Path(folder, "bundle.tar.gz"))
        opa("build", "--target=wasm", f"--entrypoint={ENTRYPOINT}", "--ignore=*_test.rego", f"--output={bundle}", ".")
        with tarfile.open(bundle) as archive:
            module = archive.extractfile("/policy.wasm")
            assert module is not None
            return module.read()


def build_rules() -> bytes:
    rules = {}
    for entry in json.loads(opa("inspect", "--annotations", "--format=json", "."))["annotations"]:
        annotations = entry["annotations"]
        custom = annotations.get("custom", {})
        if "rule" in custom:
            rules[custom["rule"]] = {
                "title": annotations["title"],
                "severity": custom["severity"],
                "description": annotations["description"],
                "remedy": custom["remedy"],
            }
    return (json.dumps(dict(sorted(rules.items())), indent=2, ensure_ascii=False) + "\n").encode()


def main() -> int:
    built = {"src/podfit/engine/policy.wasm": build_module(), "src/podfit/model/rules.json": build_rules()}
    if "--check" not in sys.argv:
        for name, content in built.items():
            (ROOT / name).write_bytes(content)
        return 0
    stale = [name for name, content in built.items() if (ROOT / name).read_bytes() != content]
    for name in stale:
        print(f"{name} is out of date. Run scripts/build_policy.py with OPA 1.17.0.", file=sys.stderr)
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
