"""podfit check"""

from datetime import datetime
from functools import partial

import click

from podfit import report as reports
from podfit.api import run
from podfit.cli import options
from podfit.model.errors import InputError
from podfit.model.result import Problem, Report, Severity
from podfit.session import open_session


@click.command("check")
@options.paths
@options.cluster
@options.live
@options.instance_types
@click.option(
    "--previous-cluster",
    multiple=True,
    type=click.Path(),
    help="Report only what fitted this cluster and does not fit --cluster.",
)
@options.config
@options.policy
@options.opa
@options.namespace
@options.now
@click.option("--format", "format_name", type=click.Choice(reports.FORMATS), default="text", show_default=True)
@click.option(
    "--fail-on",
    type=click.Choice(["deny", "warn"]),
    default="deny",
    show_default=True,
    help="The least severity that gives exit status 1.",
)
@click.pass_context
def command(
    context: click.Context,
    paths: tuple[str, ...],
    cluster: tuple[str, ...],
    live: bool,
    instance_types: tuple[str, ...],
    provider: str | None,
    previous_cluster: tuple[str, ...],
    config: str | None,
    policy: tuple[str, ...],
    opa: str | None,
    namespace: str | None,
    now: datetime | None,
    format_name: str,
    fail_on: Severity,
) -> None:
    """Check manifests and task specs. A PATH is a file, a folder, or - for standard input."""
    session_for = partial(open_session, config=config, policy=policy, opa=opa)
    try:
        sessions = [session_for(cluster, live=live, instance_types=instance_types, provider=provider)]
        if previous_cluster:
            sessions.append(session_for(previous_cluster))
    except InputError as error:
        report = Report(errors=[Problem(error.file, error.line, error.message)])
    else:
        report, *previous = run(sessions, paths, namespace, now.timestamp() if now else None)
        if previous:
            from podfit.comparison import what_broke

            report = what_broke(previous[0], report)
    click.echo(reports.render(report, format_name), nl=False)
    context.exit(report.exit_status(fail_on))
