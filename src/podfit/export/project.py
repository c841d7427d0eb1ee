"""Finds, without running anything, which modules to import, from where, and with which SDK."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from podfit.model.errors import InputError

# Latch's fork is imported as flytekit too, so Latch comes first.
PLATFORM_IMPORTS = {"latch": "latch", "flyte2": "flyte", "flytekit": "flytekit"}
_NOT_TASKS = re.compile(r"(setup|conftest|noxfile|__main__|tests?|test_.*|.*_test)")


class Project(Struct, frozen=True):
    root: Path
    """The folder that the modules are imported from."""
    modules: dict[str, Path]


def find_project(source: str) -> Project:
    path = Path(source).resolve()
    if not path.exists():
        raise InputError(source, "cannot be read: No such file or directory")
    if path.is_file() and path.suffix != ".py":
        raise InputError(source, "is neither a .py file nor a folder. Specs go to podfit check as they are")
    if path.name == "__init__.py":
        path = path.parent
    elif (path / "wf" / "__init__.py").is_file() and not _is_package(path):
        path = path / "wf"
    root = path.parent if path.is_file() else path
    while _is_package(root) and root != root.parent:
        root = root.parent
    files = [path] if path.is_file() else list(_python_files(path))
    if not files:
        raise InputError(source, "holds no Python module")
    names = (".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__") for file in files)
    return Project(root, dict(zip(names, files, strict=True)))


def platform_of(project: Project, source: str) -> str:
    texts = [file.read_bytes() for file in project.modules.values()]
    for platform, package in PLATFORM_IMPORTS.items():
        statement = re.compile(rb"(?:^|\xef\xbb\xbf)[ \t]*(?:from|import) +%b\b" % package.encode(), re.MULTILINE)
        if any(statement.search(text) for text in texts):
            return platform
    raise InputError(source, "imports none of flyte, flytekit and latch. Name the SDK with --platform")


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _python_files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not entry.stem.isidentifier() or _NOT_TASKS.fullmatch(entry.stem):
            continue
        if entry.suffix == ".py" and entry.is_file():
            yield entry
        elif _is_package(entry) and not entry.is_symlink():
            yield from _python_files(entry)
