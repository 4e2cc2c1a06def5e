"""Write the parts of the manual that come from the code. A test checks that they are current."""

import runpy
from pathlib import Path

import pellmell as pm
from pellmell import testing
from pellmell_lab import catalog
from pellmell_lab.scaffold import example_source

DOCS = Path(__file__).parent
MARK = "<!-- docs/generate.py writes everything below. -->"
BUILT_IN = {
    f"pellmell-{name}"
    for name in ("core", *(path.name for path in (DOCS.parent / "plugins").iterdir()))
}


def table(header: str, rows: list[tuple[str, ...]]) -> str:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in cells) for cells in rows]
    rule = " | ".join("---" for _ in header.split("|"))
    return "\n".join(f"| {line} |" for line in (header, rule, *lines)) if rows else ""


def options(cls: type) -> str:
    rows = [(f"`{name}`", f"`{value}`", text) for name, value, text in catalog.options_of(cls)]
    return table("Option | Default | Meaning", rows)


def components() -> list[str]:
    registry, blocks = pm.Registry(), []
    entries = sorted(entry for entry in registry.entries if entry.package in BUILT_IN)
    presets = [entry for entry in entries if entry.kind == "preset"]
    rows = [(f"`{entry.name}`", catalog.summary(entry, registry)) for entry in presets]
    blocks += ["## Presets", table("Preset | What it is", rows)]
    for kind in pm.KINDS:
        blocks.append(f"## {registry.plural(kind).title()}")
        for entry in (entry for entry in entries if entry.kind == kind):
            cls = registry.component(kind, entry.name)
            heading = f"### `{entry.name}` ({entry.package})"
            blocks += [heading, catalog.description(cls), options(cls.Options)]
    return blocks


def applies(one: testing.Property) -> str:
    conditions = [f"if it offers `{one.trait}`"] * bool(one.trait)
    conditions += ["unless " + " or ".join(f"`{trait}`" for trait in one.unless)] * bool(one.unless)
    return ", ".join(conditions)


def kind_page(kind: str) -> list[str]:
    rows = [
        (one.name, applies(one), one.statement) for one in testing.PROPERTIES if kind in one.kinds
    ]
    example = f"`pellmell new-plugin NAME --kind {kind}` starts from this:"
    source = f"```python\n{example_source(kind)}```"
    return [
        "## Invariants",
        table("Property | When | What holds", rows),
        "## Example",
        example,
        source,
    ]


def pages() -> dict[Path, str]:
    generated = {DOCS / "kinds" / f"{kind}.md": kind_page(kind) for kind in pm.KINDS}
    generated[DOCS / "components.md"] = components()
    generated[DOCS / "api.md"] = runpy.run_path(str(DOCS / "api.py"))["blocks"]()
    return {
        path: "\n\n".join(
            [path.read_text("utf-8").partition(MARK)[0] + MARK, *filter(None, blocks)]
        )
        + "\n"
        for path, blocks in generated.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
