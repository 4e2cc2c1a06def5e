"""The errors a user can cause."""

import difflib
from collections.abc import Iterable

# What the literature calls some options.
_SYMBOLS = {"gamma": "discount", "alpha": "step_size", "lambda": "trace"}


class PellmellError(Exception):
    """A fault in a spec, a scene, a file or a plugin. The message names it."""


class MisfitError(PellmellError):
    """A part cannot work with the schema, or with the part of kind `other`.

    Raise it from `setup`. Assembly adds both parts' names, and parts that would fit.
    """

    def __init__(self, reason: str, other: str = "schema") -> None:
        super().__init__(reason)
        self.other = other


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or else all of them."""
    names = sorted(known)
    meant = {symbol: word for symbol, word in _SYMBOLS.items() if word in names}
    if nearest := difflib.get_close_matches(name.lower(), [*names, *meant], n=1):
        return f"Did you mean {meant.get(nearest[0], nearest[0])!r}?"
    return f"Known: {', '.join(names) or 'none'}."
