"""The failures that podfit reports in words, never as a traceback."""


class PodfitError(Exception):
    """Something could not be read or run. The message is meant for the user."""


class InputError(PodfitError):
    """A file, or a place in one, cannot be understood."""

    def __init__(self, file: str, message: str, line: int | None = None) -> None:
        super().__init__(file, message, line)
        self.file = file
        self.message = message
        self.line = line

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.message}"


class PolicyError(PodfitError):
    """A policy could not be loaded or evaluated. This is never an allow."""
