"""podfit completion."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes podfit's commands in a shell.

    \b
    bash, zsh:  eval "$(podfit completion bash)"
    fish:       podfit completion fish | source
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "podfit", "_PODFIT_COMPLETE").source())
