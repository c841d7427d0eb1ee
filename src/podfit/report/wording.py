"""Phrases that the output formats share. Each is safe to print: control characters are spelt out."""

import os

from podfit.model.result import Finding, Report, Result
from podfit.model.text import counted, printable


def title(result: Result) -> str:
    return printable(f"{result.kind} {result.name}")


def place(file: str, line: int | None) -> str:
    return printable(file if line is None else f"{file}:{line}")


def repository_path(file: str) -> str:
    """As code hosts want it: relative to the working folder if it lies there, with forward slashes."""
    inside = os.getcwd().rstrip(os.sep) + os.sep
    return os.path.normpath(file).removeprefix(inside).replace(os.sep, "/")


def explanation(finding: Finding) -> list[str]:
    """The message, the working and the fix, a line each."""
    fix = [f"fix: {finding.fix.text}"] if finding.fix else []
    return [printable(line) for line in (finding.message, *finding.details, *fix)]


def summary(report: Report) -> str:
    """Holds only counts, and no text from the input."""
    warnings = sum(finding.severity == "warn" for result in report.results for finding in result.findings)
    parts = [f"{len(report.results)} checked", f"{len(report.denied)} denied"]
    parts += [counted(count, noun) for count, noun in ((warnings, "warning"), (len(report.errors), "error")) if count]
    return ", ".join(parts)


def skipped(report: Report) -> list[str]:
    """One sentence, or none."""
    counts = [counted(count, printable(what)) for what, count in report.skipped.items()]
    return [f"Skipped {', '.join(counts)}."] if counts else []


def notices(report: Report) -> list[str]:
    return [*map(printable, report.notices), *skipped(report)]
