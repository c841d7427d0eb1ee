"""podfit explain."""

import textwrap

import click

from podfit.model.errors import PodfitError
from podfit.model.rules import RULES
from podfit.model.text import did_you_mean, quoted

_WIDTH = 100


def _complete(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in RULES if name.startswith(start)]


def _page(name: str) -> str:
    rule = RULES[name]
    paragraphs = [
        *rule.description.split("\n\n"),
        f"What to do: {rule.remedy}",
        f"Default severity: {rule.severity}. To change it, put `rules: {{{name}: LEVEL}}` in podfit.yaml, "
        "where LEVEL is deny, warn, note or off.",
    ]
    body = [textwrap.fill(text, _WIDTH, break_on_hyphens=False, break_long_words=False) for text in paragraphs]
    return "\n\n".join([f"{name}: {rule.title}", *body])


@click.command("explain")
@click.argument("rule", required=False, shell_complete=_complete)
def command(rule: str | None) -> None:
    """Say when RULE fires and what to do about it, or list the rules."""
    if rule is None:
        width = max(map(len, RULES))
        click.echo("\n".join(f"{name:{width}}  {each.severity}  {each.title}" for name, each in RULES.items()))
        return
    # A family, or the last part of a name, is enough.
    names = [name for name in RULES if rule in (name, *name.split("/"))]
    if not names:
        hint = did_you_mean(rule, RULES, cutoff=0.5) or " `podfit explain` lists them."
        raise PodfitError(f"{quoted(rule)} is not one of podfit's rules.{hint}")
    click.echo("\n\n\n".join(map(_page, names)))
