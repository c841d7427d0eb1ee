"""A progress bar on standard error, for runs that turn out to be long."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
# Erases the line, and shows the cursor that the bar hid.
_WIPE = "\r\x1b[K\x1b[?25h"


@contextmanager
def progress(label: str) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each item. Input is streamed, so the bar counts and knows no total."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    bar = click.progressbar(itertools.count(), label=label, show_pos=True, file=sys.stderr)
    due, done = time.monotonic() + QUIET_SECONDS, 0

    def advance() -> None:
        nonlocal due, done
        done += 1
        if time.monotonic() >= due:
            bar.update(done - bar.pos)
            due = time.monotonic() + _REDRAW_SECONDS

    try:
        yield advance
    finally:
        if bar.pos:
            click.echo(_WIPE, nl=False, err=True, color=True)
