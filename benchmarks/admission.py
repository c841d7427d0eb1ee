"""Reviews over TLS: `podfit serve` beside `opa run --server`."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import urllib3

from benchmarks.inputs import UNIQUE, write_reviews
from benchmarks.measure import ORACLE_CLUSTER, PEER_POLICY, in_turn, peer_data, under_load
from tests.support.opa_server import OpaServer
from tests.support.webhook import Webhook


def run(folder: Path, quick: bool) -> Iterator[str]:
    ours = Webhook(folder, "--cluster", ORACLE_CLUSTER)
    tls = [f"--tls-cert-file={ours.certificate}", f"--tls-private-key-file={ours.key}"]
    with ours, OpaServer(*tls, PEER_POLICY, peer_data(folder), scheme="https") as peer:
        urls = (f"{ours.url}/validate", f"{peer.url}/v0/data/main/review")
        for title, all_different in (("Every demand different", True), ("One map task", False)):
            bodies = write_reviews(folder / "reviews", all_different)
            _compare_verdicts(urllib3.PoolManager(ssl_context=ours.client_context()), urls, bodies)
            sides = [
                partial(under_load, server.process.pid, url, bodies, 1 if quick else 5)
                for server, url in zip((ours, peer), urls, strict=True)
            ]
            podfit, opa = in_turn(1 if quick else 5, *sides)
            yield (
                f"{title}: {podfit.per_cpu_second:.0f} reviews per CPU-second against OPA's {opa.per_cpu_second:.0f} "
                f"({podfit.per_cpu_second / opa.per_cpu_second:.2f} times); p99 {podfit.p99_ms:.1f} ms against "
                f"{opa.p99_ms:.1f} ({podfit.p99_ms / opa.p99_ms:.2f} times)"
            )


def _compare_verdicts(http: urllib3.PoolManager, urls: tuple[str, ...], bodies: Path) -> None:
    """Both sides must really do the work. This also warms them up."""
    with http:
        for line in bodies.read_text().replace(UNIQUE, "00000001").splitlines()[:200]:
            verdicts = [http.request("POST", url, json=json.loads(line)).json()["response"]["allowed"] for url in urls]
            if len(set(verdicts)) > 1:
                raise RuntimeError(f"the verdicts differ on {line}")
