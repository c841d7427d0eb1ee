"""The report for a terminal. It is written in colour; the command strips that where it is not wanted."""

from collections.abc import Iterator

from click import style

from podfit.model.quantity import CPU, MEMORY, show
from podfit.model.result import Finding, Report, Result
from podfit.model.text import counted, listed, printable
from podfit.report.wording import place

_SAID_ONCE = "headroom/not-checked"
_COLOURS = {"deny": "red", "warn": "yellow", "note": "cyan"}
_MARKS = {"deny": style("✗", fg="red"), "warn": style("!", fg="yellow"), "note": style("✓", fg="green")}
_RULE_WIDTH = 22
_MOST_ALLOWED_LINES = 30
_PLATFORMS = {"latch": "Latch", "flyte2": "Flyte", "flytekit": "flytekit", "qarnot": "Qarnot"}


def render(report: Report) -> str:
    lines: list[str] = []
    list_allowed = len(report.results) <= _MOST_ALLOWED_LINES
    for result in report.results:
        findings = [each for each in result.findings if each.rule != _SAID_ONCE or each.severity == "deny"]
        if findings or list_allowed:
            lines += _result(result, findings)
    for error in report.errors:
        lines.append(
            f"{style('error', fg='red', bold=True)} {place(error.file, error.line)}: {printable(error.message)}"
        )
    for section in (list(_task_table(report)), [*_notices(report), _totals(report)]):
        lines += ["", *section] if lines and section else section
    return "\n".join(lines) + "\n"


def _result(result: Result, findings: list[Finding]) -> Iterator[str]:
    source = result.source
    platform = _PLATFORMS.get(result.platform)
    kind = f"{platform} {result.kind.lower()}" if platform else result.kind
    mark = _MARKS[findings[0].severity if findings else "note"]
    yield f"{mark} {place(source.file, source.line)}  {style(printable(f'{kind} {result.name}'), bold=True)}"
    for finding in findings:
        rule = style(printable(finding.rule).ljust(_RULE_WIDTH), fg=_COLOURS[finding.severity])
        line = f" (line {finding.line})" if finding.line not in (None, source.line) else ""
        yield f"  {rule} {printable(finding.message)}{line}"
        for detail in finding.details:
            yield f"      {style(printable(detail), dim=True)}"
        if finding.fix:
            yield f"      {style('fix:', fg='green')} {printable(finding.fix.text)}"


def _task_table(report: Report) -> Iterator[str]:
    """What each task takes at full width."""
    rows = [_task_row(result) for result in report.results if result.platform != "kubernetes"]
    if rows:
        rows.insert(0, ["TASK", "CLASS", "POOL", "WIDTH", "CPU", "MEMORY", "ACCELERATORS"])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for number, row in enumerate(rows):
            line = "  ".join(map(str.ljust, row, widths)).rstrip()
            yield line if number else style(line, bold=True)


def _task_row(result: Result) -> list[str]:
    demand = result.demand
    width, each = (1, " each") if demand.width is None else (demand.width, "")
    totals = [
        show(name, demand.requests[name] * width) + each if name in demand.requests else "-" for name in (CPU, MEMORY)
    ]
    devices = [
        f"{'all' if device.count is None else device.count * width} × {device.model or device.resource}{each}"
        for device in demand.accelerators
    ]
    pool = result.fits[0] + (f" +{len(result.fits) - 1}" if result.fits[1:] else "") if result.fits else "-"
    shown_width = "unbounded" if demand.width is None else str(width)
    row = [result.name, result.size_class or "-", pool, shown_width, *totals, ", ".join(devices) or "-"]
    return [printable(cell) for cell in row]


def _notices(report: Report) -> Iterator[str]:
    unchecked = dict.fromkeys(
        f"{_SAID_ONCE}: {finding.message}" + (f" To check it, {finding.fix.text}." if finding.fix else "")
        for result in report.results
        for finding in result.findings
        if finding.rule == _SAID_ONCE
    )
    for notice in (*unchecked, *report.notices):
        yield f"{_MARKS['warn']} {printable(notice)}"


def _totals(report: Report) -> str:
    denied = len(report.denied)
    warned = sum(
        result.allowed and any(each.severity == "warn" for each in result.findings) for result in report.results
    )
    line = f"{len(report.results)} checked: {denied} denied, {len(report.results) - denied} allowed"
    if warned:
        line += f" ({warned} with warnings)"
    if report.errors:
        line += f"; {counted(len(report.errors), 'error')}"
    if report.skipped:
        kinds = [counted(count, printable(what)) for what, count in report.skipped.items()]
        line += f"; {sum(report.skipped.values())} skipped ({listed(kinds)})"
    return line + "."
