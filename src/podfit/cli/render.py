"""podfit render."""

import click

from podfit.cli import CANNOT_RUN, options
from podfit.documents.dump import to_yaml
from podfit.model.errors import InputError, PodfitError
from podfit.model.subject import Subject
from podfit.model.text import printable
from podfit.readers.files import read_paths
from podfit.readers.pods import PodWriter
from podfit.readers.reader import Context
from podfit.settings.load import find_settings, load_settings
from podfit.settings.schema import Settings


@click.command("render")
@options.paths
@options.config
@options.namespace
@click.pass_context
def command(context: click.Context, paths: tuple[str, ...], config: str | None, namespace: str | None) -> None:
    """Print the pods that task specs and workloads produce, as YAML for kubectl.

    Nothing is judged: a pod is printed even if podfit check would deny it.
    """
    found = find_settings(config)
    writer, failed, printed = PodWriter(namespace), False, False
    for reading in read_paths(paths, Context(load_settings(found) if found else Settings())):
        if isinstance(reading, InputError):
            failed = True
            click.echo(f"error {printable(str(reading))}", err=True)
        elif isinstance(reading, Subject) and reading.pod is not None:
            printed = True
            comments = "".join(f"# {printable(line)}\n" for line in _comments(reading))
            click.echo(f"---\n{comments}{to_yaml([writer.pod(reading)])}", nl=False)
        elif isinstance(reading, Subject):
            faults = [remark.message for remark in reading.remarks if remark.kind == "invalid"]
            failed |= bool(faults)
            words = [f"{reading.source.file}: {reading.kind} {reading.name} has no pod.", *faults]
            click.echo(printable(" ".join(words)), err=True)
    if failed:
        context.exit(CANNOT_RUN)
    if not printed:
        raise PodfitError("nothing to render: no pod, workload or task spec that produces a pod")


def _comments(subject: Subject) -> list[str]:
    caveats = [remark.message for remark in subject.remarks if remark.kind != "smaller-class"]
    return [f"{subject.kind} {subject.name}, from {subject.source.file}", *caveats]
