"""Files: `podfit check` beside `conftest test`."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.inputs import write_deployments
from benchmarks.measure import ORACLE_CLUSTER, PEER_POLICY, in_turn, peer_data, usage_of


def run(folder: Path, quick: bool) -> Iterator[str]:
    manifests, count = folder / "deployments.yaml", 100 if quick else 10_000
    podfit = [Path(sys.executable).with_name("podfit"), "check", "--cluster", ORACLE_CLUSTER, manifests]
    conftest = ["conftest", "test", "--no-color", "-p", PEER_POLICY, "-d", peer_data(folder).name, manifests]
    sides = [partial(usage_of, podfit, folder / "podfit.out"), partial(usage_of, conftest, folder / "conftest.out")]

    write_deployments(manifests, 1)
    in_turn(1, *sides)
    ours, theirs = in_turn(1 if quick else 21, *sides)
    yield (
        f"One file, second run: {ours.wall * 1000:.0f} ms against conftest's {theirs.wall * 1000:.0f} "
        f"({ours.wall / theirs.wall:.2f} times)"
    )

    write_deployments(manifests, count)
    ours, theirs = in_turn(1 if quick else 5, *sides)
    denied = (folder / "conftest.out").read_text().count("FAIL")
    if f"{count} checked: {denied} denied" not in (folder / "podfit.out").read_text():
        raise RuntimeError("the verdicts differ")
    yield (
        f"{count} Deployments: {ours.cpu:.2f} s of CPU against conftest's {theirs.cpu:.2f} "
        f"({theirs.cpu / ours.cpu:.2f} times less), in {ours.megabytes:.0f} MB against {theirs.megabytes:.0f}"
    )
