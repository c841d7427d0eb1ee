"""The shell commands of a Markdown page, with the markers that say how to run them."""

import re
from dataclasses import dataclass

from tests.support import ROOT

_BLOCK = re.compile(r"^((?:<!--.*-->\n)*)```sh\n((?:.*\n)*?)```$", re.MULTILINE)


@dataclass
class Block:
    script: str
    tier: str | None
    exit: int
    line: int


def blocks(page):
    """`page` is absolute, or relative to the repository."""
    text = (ROOT / page).read_text(encoding="utf-8")
    found = []
    for match in _BLOCK.finditer(text):
        markers = dict(re.findall(r"(tier|exit): (\w+)", match[1]))
        line = text.count("\n", 0, match.start(2)) + 1
        found.append(Block(match[2], markers.get("tier"), int(markers.get("exit", 0)), line))
    return found
