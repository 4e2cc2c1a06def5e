"""What the benchmarks share. Figures are reported on seeds from 0; tuning used seeds from 100."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pellmell as pm
import pellmell_lab as lab
from pellmell_lab.runs.results import Results
from pellmell_lab.settings import parse_settings

IMAGES = Path(__file__).parents[1] / "images"
DATA = Path(os.environ.get("PELLMELL_DATA", Path(__file__).parents[3] / "shared/data"))
GAMES = ("breakout", "freeway", "asterix", "space-invaders", "seaquest")


def run(words: str, *layers: pm.Source, seeds: int, baselines: Iterable[str] = ()) -> Results:
    """`words` are presets and KEY=VALUE settings, as on the command line."""
    presets = [word for word in words.split() if "=" not in word]
    settings = parse_settings([word for word in words.split() if "=" in word])
    return lab.run(*presets, *layers, settings, seeds=seeds, baselines=tuple(baselines))


def shared(name: str) -> Path:
    """A file of outside data, which is not part of the project."""
    if not (DATA / name).exists():
        raise SystemExit(f"{DATA / name} is missing: set PELLMELL_DATA, or name other parts")
    return DATA / name


def row(*cells: Any) -> None:
    """A line of a Markdown table."""
    shown = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(shown)} |", flush=True)


def main(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all of them."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(named))
    chosen = parser.parse_args().parts or list(named)
    if unknown := set(chosen) - set(named):
        parser.error(f"no part {unknown.pop()!r}")
    for name in chosen:
        print(f"\n## {name}", flush=True)
        named[name]()
