"""podfit bundle."""

import click

from podfit.documents.save import write_file
from podfit.engine.bundle import compile_bundle, pack
from podfit.engine.site import load_embedded, require_rules
from podfit.engine.sources import BUNDLE_SUFFIX, read_sources
from podfit.model.text import printable


@click.command("bundle")
@click.argument("paths", nargs=-1, required=True, type=click.Path())
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False),
    default=f"site{BUNDLE_SUFFIX}",
    show_default=True,
    help=f"In a --policy folder, its name must end in {BUNDLE_SUFFIX}.",
)
def command(paths: tuple[str, ...], output: str) -> None:
    """Compile the Rego in PATHS to one file, which --policy takes on a machine with no opa."""
    program = read_sources(paths).program
    bundle = compile_bundle(program)
    require_rules(program, paths)
    # A policy that the embedded engine would refuse fails here, not where it is deployed.
    load_embedded(bundle)
    write_file(output, pack(bundle))
    click.echo(f"Wrote {printable(output)}", err=True)
