"""A type checker catches a plugin author's mistakes."""

import re

import pytest

MISTAKES = """
import pellmell as pm

class Sloppy(pm.Matcher):
    @pm.options
    class Options:
        gate: float = pm.option(1.0, "The longest move.")

    options: Options

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        print(self.options.gaet)  # wrong
        print(before.objects.append)  # wrong
        print(action + 1)  # wrong
        print(pm.Secne)  # wrong
        print(pm.Scene([[0, 1.5]], mask=[True, False]).objects.shape)
        return before.objects[:, 0]  # wrong

class Vague(pm.Explorer):
    def choose(self, choices: pm.Choices, belief: pm.Belief, first: bool) -> pm.Action:
        return 0.5  # wrong
"""


def test_each_mistake_is_found_and_nothing_else():
    api = pytest.importorskip("mypy.api", reason="mypy is in the dependency group `lint`")
    report, _, _ = api.run(["--strict", "--config-file", "", "-c", MISTAKES])
    wrong = {number for number, line in enumerate(MISTAKES.split("\n"), 1) if "# wrong" in line}
    assert set(map(int, re.findall(r"<string>:(\d+): error", report))) == wrong, report
