"""Every Python block of the manual runs, page by page, in an empty folder.

A fence marked `file=NAME` is saved under that name instead.
"""

import re
import runpy
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [page for page in MANUAL if "```python" in page.read_text("utf-8")]
PAGES += sorted(ROOT.glob("tests/fixtures/release-*/manual/*"))  # the code that releases showed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    script = types.ModuleType("manual_page")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    text = page.read_text("utf-8")
    for fence in FENCE.finditer(text):
        language, marks, source = fence.groups()
        if named := re.search(r"file=(\S+)", marks):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(source, "utf-8")
        if language == "python":
            padding = "\n" * text.count("\n", 0, fence.start(3))  # tracebacks give the page's line
            code = compile(padding + source, str(page), "exec")
            if not named:
                exec(code, vars(script))


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert page.read_text("utf-8") == text, "run: python docs/generate.py"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_links_of_a_page_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
