"""Asserts that a repository's tasks fit its cluster. Copy this file, and change the two paths."""

from pathlib import Path

import pytest

import podfit

EXAMPLES = Path(__file__).parent.parent
REPORT = podfit.check(EXAMPLES / "flyte2/specs/cpu.prepare.json", cluster=EXAMPLES / "cluster.yaml")


def test_every_spec_was_read():
    assert REPORT.errors == []


@pytest.mark.parametrize("task", REPORT.results, ids=lambda task: task.name)
def test_task_is_allowed_and_has_a_pool(task):
    advice = [f"{each.message} {each.fix.text if each.fix else ''}" for each in task.findings]
    assert task.allowed and task.fits, "\n".join(advice)
