"""Care over the files that we write for users."""

import itertools
import os
import re
import zipfile
from pathlib import Path
from typing import Any

import pellmell as pm


def check_output(path: str | os.PathLike[str], *inputs: Any) -> None:
    """Refuse, before any work, a path that cannot be written, is an input or holds an agent."""
    path = Path(path)
    if path.is_dir() or not path.parent.is_dir():
        why = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise pm.PellmellError(f"cannot write {path}: {why}")
    if path.exists() and not path.is_file():
        raise pm.PellmellError(f"cannot write {path}: it is not an ordinary file")
    for other in (Path(given) for given in inputs if isinstance(given, str | os.PathLike)):
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise pm.PellmellError(f"writing {path} would replace {other}: choose another name")
    if _holds_an_agent(path):
        raise pm.PellmellError(
            f"{path} holds a trained agent, which is never overwritten: choose another name, "
            "or remove it first"
        )


def _holds_an_agent(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "header.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


FORMULA = "^[-=+@]."


def inert(cell: str) -> str:
    """Text that a spreadsheet will not run."""
    return f"'{cell}" if re.match(FORMULA, cell) else cell


def picture_format(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise pm.PellmellError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    return suffix[1:]


def free_name(path: Path) -> Path:
    """The path or, if that is taken, the first of name-2, name-3 and so on that is not."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], others) if not name.exists())
