"""Mazes drawn as text."""

from typing import NamedTuple

import pellmell as pm

Cell = tuple[int, int]

DEAD_ENDS = {
    "small": """
        .##.
        #M.#
    """,
    "large": """
        .#####
        .#...#
        .#M..#
        .#...#
    """,
}


class Layout(NamedTuple):
    walls: tuple[Cell, ...] = ()
    cheeses: tuple[Cell, ...] = ()
    mouse: tuple[Cell, ...] = ()  # one cell, or none


def parse(text: str, size: int) -> Layout:
    """The cells of a map, centred in a maze. Its first line is the farthest north."""
    lines = text.upper().split()
    width = max(map(len, lines), default=0)
    if max(width, len(lines)) > size:
        raise pm.PellmellError(
            f"environment.layout is {width} by {len(lines)}: raise environment.size from {size}"
        )
    found: dict[str, list[Cell]] = {mark: [] for mark in "#CM."}
    west, north = (size - width) // 2, (size + len(lines)) // 2 - 1
    for down, line in enumerate(lines):
        if len(line) != width:
            raise pm.PellmellError(
                f"environment.layout: its rows must be equally long, with . for a free cell; "
                f"{line!r} is not {width} wide"
            )
        for across, mark in enumerate(line):
            if mark not in found:
                raise pm.PellmellError(
                    f"environment.layout: row {down + 1} has {mark!r}; the marks are # C M and ."
                )
            found[mark].append((west + across, north - down))
    if len(found["M"]) > 1:
        raise pm.PellmellError("environment.layout has more than one mouse")
    return Layout(tuple(found["#"]), tuple(found["C"]), tuple(found["M"]))
