"""The Python, Rego and YAML that the pages on pipelines show."""

import re
import subprocess

import pytest
import yaml

from podfit.baseline import read_baseline
from podfit.engine import open_engine
from tests.support import ROOT
from tests.support.site_rules import DOCUMENT, messages, write


def samples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text())


def test_the_python_sample(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    [sample] = samples("api.md", "python")
    exec(sample, {})
    assert "assemble-genome headroom/too-large" in capsys.readouterr().out


@pytest.mark.opa
def test_the_rego_sample(tmp_path):
    [sample] = samples("policies.md", "rego")
    assert messages(open_engine([write(tmp_path, {"own.rego": sample})]), DOCUMENT) == ["align needs a team label."]


def test_the_baseline_the_workflow_and_the_hook(tmp_path):
    baseline, workflow, hooks = samples("ci.md", "yaml")
    write(tmp_path, {"baseline.yaml": baseline, "workflow.yaml": workflow, "hooks.yaml": hooks})
    assert read_baseline(str(tmp_path / "baseline.yaml")).findings[0].name == "assemble-genome"
    subprocess.run(
        ["check-jsonschema", "--builtin-schema=vendor.github-workflows", tmp_path / "workflow.yaml"], check=True
    )
    subprocess.run(["pre-commit", "validate-config", tmp_path / "hooks.yaml"], check=True)
    given = yaml.safe_load(workflow)["jobs"]["podfit"]["steps"][1]["with"]
    assert given.keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()
