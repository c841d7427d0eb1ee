"""podfit serve"""

import click

from podfit.checker import Checker
from podfit.cli import options
from podfit.cluster.assemble import load_cluster
from podfit.engine import open_engine
from podfit.session import choose_settings, read_settings


@click.command("serve")
@options.cluster
@options.config
@options.policy
@options.opa
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8443, show_default=True)
@click.option("--tls-cert", type=click.Path(), help="The serving certificate. It is read again when it changes.")
@click.option("--tls-key", type=click.Path(), help="Its key.")
@click.option("--workers", type=click.IntRange(1, 64), default=1, show_default=True)
def command(
    cluster: tuple[str, ...],
    config: str | None,
    policy: tuple[str, ...],
    opa: str | None,
    host: str,
    port: int,
    tls_cert: str | None,
    tls_key: str | None,
    workers: int,
) -> None:
    """Run the admission webhook: POST /validate; GET /healthz, /readyz and /metrics."""
    from podfit.webhook.gate import Gate
    from podfit.webhook.server import serve

    if bool(tls_cert) != bool(tls_key):
        raise click.UsageError("--tls-cert and --tls-key go together.")
    own = read_settings(config)
    state = load_cluster(cluster or (own.cluster if own else ()))
    settings = choose_settings(own, state.snapshot_settings)

    def start() -> Gate:
        engine = open_engine(policy or settings.policy, opa, watch=True)
        return Gate(settings, Checker(state, settings, engine), remote_policy=bool(opa))

    serve(start, host, port, tls_cert, tls_key, workers)
