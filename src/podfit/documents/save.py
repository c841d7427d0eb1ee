"""Bytes to a path."""

from podfit.model.errors import InputError


def write_file(path: str, content: bytes) -> None:
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror}") from None
