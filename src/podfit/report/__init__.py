"""One report, in each output format. A new format is one module with a `render`, and its name here."""

from importlib import import_module

from podfit.model.result import Report

FORMATS = ("text", "json", "sarif", "junit", "github", "markdown", "html")


def render(report: Report, format_name: str) -> str:
    rendered: str = import_module(f"{__name__}.{format_name}").render(report)
    return rendered
