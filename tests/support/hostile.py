"""Texts that try to become markup, commands or terminal codes."""

import random

_PIECES = [
    *("<script>window.hacked=1</script>", '"><img src=x onerror="window.hacked=1">', "</title></svg></style>", "<!--"),
    *(
        "]]>",
        "&amp;",
        "&#60;",
        "'",
        "\\",
        "`",
        "```",
        "**b**",
        "_i_",
        "~~s~~",
        "[a](//example.com)",
        "![a](b)",
        "| a |",
    ),
    *("# h", "- l", "1. n", "> q", "---", "    c", "@team", "#12", "https://example.com", "www.example.com", "$x$"),
    *("::error::x", "\n::stop-commands::x", "\r", "%0A", "%25", ",file=x", "##[error]x", "{0}"),
    *("\x00", "\x1b[2J", "\x1b]8;;x\x07", "\x9b", "\x85", "\u2028", "\u202e", "\ufffe", "\ud800", "\udcff", "é😀", " "),
]
_rng = random.Random(6)
ALL_AT_ONCE = "".join(_PIECES)
TEXTS = [*(f"{piece}x" for piece in _PIECES), *("".join(_rng.choices(_PIECES, k=4)) + "x" for _ in range(100))]
