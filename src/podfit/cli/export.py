"""podfit export."""

from pathlib import Path

import click

from podfit.export import folder, project, run
from podfit.model.errors import InputError
from podfit.model.text import counted, printable


@click.command("export")
@click.argument("source", type=click.Path())
@click.option(
    "--out",
    "-o",
    default="specs",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write. An earlier export in it is replaced.",
)
@click.option("--python", metavar="PROGRAM", help="The interpreter that has your SDK.  [default: python, from PATH]")
@click.option(
    "--platform",
    type=click.Choice(list(project.PLATFORM_IMPORTS)),
    help="The SDK to use.  [default: the one that SOURCE imports]",
)
@click.option(
    "--timeout",
    type=click.FloatRange(1, 86400),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="How long the import may take.",
)
def command(source: str, out: Path, python: str | None, platform: str | None, timeout: float) -> None:
    """Write the specs of Flyte 2, flytekit or Latch source, for podfit check.

    SOURCE is a .py file, a package or a project's folder. It is imported, so export only code that you would run.
    No image is built, and no login or network is needed.
    """
    found = project.find_project(source)
    platform = platform or project.platform_of(found, source)
    interpreter = run.find_python(python)
    # Emptied first, so that a failed export leaves no stale spec to be checked.
    folder.empty(out)
    specs = run.serialize(found, platform, interpreter, timeout)
    if not specs:
        raise InputError(source, f"defines no {platform} task")
    folder.write(specs, out)
    click.echo(f"Wrote {counted(len(specs), 'spec')} to {printable(str(out))}", err=True)
