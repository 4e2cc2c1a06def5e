"""The `pellmell` command.

Everything is imported once `main` is running, so `--help` is quick and Ctrl-C is always caught.
"""

import errno
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pellmell as pm

_UNWRITABLE = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EBADF, errno.EIO)


class Command(NamedTuple):
    """What a plugin's hook `pellmell_commands` offers under a command's name.

    `code` is a module or any other object, or the name of a module to import when the command is
    run. It has `configure(parser)`, which adds its arguments to an `argparse` parser, and
    `run(arguments)`, which may return an exit status.
    """

    summary: str
    code: Any


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 2 for a user's error, 1 for anything else."""
    try:
        if argv is not None:
            return _reporting_errors(list(argv))
        with _as_a_program():
            return _reporting_errors(sys.argv[1:])
    except KeyboardInterrupt:
        _complain("interrupted")
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        if error.errno != errno.EPIPE:  # a reader such as `head` has simply had enough
            _complain(f"cannot write the output: {error.strerror}")
        for descriptor in (1, 2) if argv is None else ():  # or Python would try again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    return 1


def _complain(text: object) -> None:
    with suppress(OSError):
        print(f"pellmell: {text}", file=sys.stderr)


@contextmanager
def _as_a_program() -> Iterator[None]:
    """Ctrl-C in an import or in the compiler may be swallowed, or come out as any other error."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def swallowed(details: "sys.UnraisableHookArgs") -> None:
        if interrupted:
            _complain("interrupted")
            os._exit(1)  # every file is written whole or not at all, so nothing needs tidying
        sys.__unraisablehook__(details)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = swallowed
    try:
        yield
    except Exception:
        if interrupted:
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # it is leaving anyway
        gc.freeze()  # the last collection, over Numba's objects, is a sixth of a short run


def _reporting_errors(words: list[str]) -> int:
    import pellmell as pm

    try:
        return _run(words, pm.Registry())
    except pm.PellmellError as error:
        _complain(error)
        return 2
    finally:
        if sys.stdout:
            sys.stdout.flush()


def _run(words: list[str], registry: "pm.Registry") -> int:
    import argparse

    parser = argparse.ArgumentParser(
        prog="pellmell", description="Learn to act from unordered, unlabelled lists of objects."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    offered = {entry.name: entry.target for entry in registry.entries if entry.kind == "command"}
    for name, target in offered.items():
        summary = str(getattr(target, "summary", "")).replace("%", "%%")
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            code = _code(name, registry)
            code.configure(command)
    arguments = parser.parse_args(words)
    return int(code.run(arguments) or 0)


def _code(name: str, registry: "pm.Registry") -> Any:
    import pkgutil

    import pellmell as pm

    command = registry.load("command", name)
    if not isinstance(command, Command):
        raise pm.PellmellError(f"command {name!r} must be a pellmell_lab.Command, not {command!r}")
    return pkgutil.resolve_name(command.code) if isinstance(command.code, str) else command.code
