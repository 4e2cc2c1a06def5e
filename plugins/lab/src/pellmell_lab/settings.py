"""Settings as they are typed on a command line."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

import pellmell as pm


def parse_value(text: str) -> Any:
    """A value typed on a command line: TOML if it is that, else plain text."""
    if re.fullmatch(r"\s*[-+]?\.[0-9]+\s*", text):  # TOML wants a digit before the point
        return float(text)
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """Several KEY=VALUE settings as one layer."""
    pairs = [setting.partition("=") for setting in settings]
    for key, equals, _ in pairs:
        if not equals or not key.strip():
            raise pm.PellmellError(f"a setting is KEY=VALUE, such as matcher.gate=2, not {key!r}")
    return pm.nest({key: parse_value(text) for key, _, text in pairs})
