"""How the conformance kit is used: its cases, its reports and its public strategies."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pellmell as pm
from pellmell import testing
from pellmell.testing import strategies

QUICK = settings(max_examples=30, derandomize=True, deadline=None, database=None)
SCHEMA = pm.Schema([pm.Field("x", -1, 3, "position")], actions=2, reward=(-1, 1))


class Weighted(pm.Fusion):
    """Sound, except that it claims to be additive under one setting too many."""

    @pm.options
    class Options:
        weight: float = pm.option(1.0, "Scales the sum.", above=0, examples=(3.0, 7.0))
        negated: bool = pm.option(False, "Turns the sum round.")

    @property
    def offers(self):
        return () if self.options.negated or self.options.weight == 3 else ("additive",)

    def fuse(self, view, actions, q):
        return (-1 if self.options.negated else 1) * self.options.weight * q.sum(axis=0)


class Shares(pm.Matcher):
    offers = ("keeps-kinds",)

    def match(self, before, action, after):
        return pm.Match(np.full(len(before.objects), len(after.objects) - 1))


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    """What the search finds must not depend on this machine's speed."""
    monkeypatch.setattr("pellmell.testing._search._SECONDS", 1000)


def report(component, name, shrinks=5, **which):
    [check] = [one for one in testing.checks(component, **which) if one.property.name == name]
    with pytest.raises(testing.ConformanceError) as failure:
        check.run(examples=20, shrinks=shrinks)
    return str(failure.value)


def test_one_line_gives_a_case_for_each_property_that_is_declared():
    [mark] = testing.conformance(Weighted, "none").pytestmark
    cases = {str(check) for check in mark.args[1]}
    assert {"fusion-Weighted-additive", "fusion-Weighted-finite", "matcher-none-resumes"} <= cases
    assert not {"fusion-Weighted-monotone", "matcher-none-keeps-kinds"} & cases


def test_a_fault_under_one_setting_is_found_and_the_setting_named():
    assert "'weight': 7.0" in report(Weighted, "additive")


def test_options_can_be_held_fixed():
    testing.check(Weighted, options={"weight": 1.0}, examples=1)


def test_a_report_states_the_property_and_the_smallest_input():
    text = report(Shares, "one-to-one", shrinks=200)
    assert "matcher 'Shares' breaks one-to-one: Each old object gets -1 or the index" in text
    assert "options = {}, objects = 2\n" in text
    assert (text.count("Field("), text.count("Move(")) == (1, 1)
    assert text.endswith("returned Match(successor=[1, 1])")


def test_a_seed_gives_the_same_report_again():
    assert report(Shares, "keeps-kinds") == report(Shares, "keeps-kinds")


def test_one_cause_is_reported_once():
    with pytest.raises(testing.ConformanceError) as failure:
        testing.check(Shares, examples=2)
    assert str(failure.value).count(" breaks ") == 1
    assert "breaks one-to-one" in str(failure.value)
    assert "matcher-Shares-resumes fails too" in str(failure.value)


def test_only_a_part_that_says_so_may_do_nothing():
    class Idle(pm.Fusion):
        def fuse(self, view, actions, q):
            return np.zeros(len(actions))

    assert 'offers "does-nothing"' in report(Idle, "prefers-what-all-prefer")
    Idle.offers = ("does-nothing",)
    assert not any(check.property.purpose for check in testing.checks(Idle))


def test_a_search_that_runs_out_of_time_just_stops(monkeypatch):
    monkeypatch.setattr("pellmell.testing._search._SECONDS", 0.02)
    for check in testing.checks(Weighted):
        if check.property.name in ("any-order-of-calls", "value-per-action"):
            assert check.run()


def test_a_component_that_is_never_built_does_not_pass():
    class Picky(Shares):
        def setup(self):
            raise pm.MisfitError("it needs a colour")

    assert "it needs a colour" in report(Picky, "finite")


def test_a_misspelt_option_does_not_pass():
    assert "Did you mean 'weight'" in report(Weighted, "finite", options={"wieght": 1.0})


@pytest.mark.parametrize(
    ("component", "message"), [("poled", "Did you mean 'pooled'"), (dict, "must be a subclass")]
)
def test_what_is_no_component_is_refused(component, message):
    with pytest.raises(pm.PellmellError, match=message):
        testing.conformance(component)


@QUICK
@given(st.data())
def test_generated_episodes_fit_their_schema(data):
    schema = data.draw(strategies.schemas(["positions", "reward-bounds"]))
    assert {"positions", "reward-bounds"} <= schema.offers
    border, (start, moves) = pm.Border(schema), data.draw(strategies.episodes(schema))
    assert not any(border.scene(scene)[2] for scene in (start, *(move.scene for move in moves)))
    totals = [border.reward(move.reward)[0] for move in moves]
    assert schema.reward[0] - 1e-9 <= min(totals) <= max(totals) <= schema.reward[1] + 1e-9


@QUICK
@given(st.data())
def test_generated_steps_and_lessons_keep_their_contracts(data):
    step = data.draw(strategies.schemas().flatmap(strategies.steps))
    taken = step.successor[step.successor >= 0].tolist()
    assert len(step.successor) == step.before.rows - 1
    assert len(set(taken) & set(range(step.after.rows - 1))) == len(taken)
    before, after, reward = data.draw(strategies.lessons(step))
    assert (len(before), len(after)) == (step.before.rows, step.after.rows)
    assert {*after, -1} <= {*before, -1} == set(range(-1, len(reward)))


@pytest.mark.parametrize(
    ("awkward", "share"),
    [
        (lambda x: len(x) == 0, 0),  # Hypothesis tries an input only once
        (lambda x: len(set(x)) < len(x), 0.2),
        (lambda x: bool({-1, 3} & set(x)), 0.05),  # it varies with the constants in the source
        (lambda x: len({a for a in x if a % 0.5 == 0}) > 1, 0.1),
    ],
    ids=["empty", "duplicates", "on a bound", "on a grid, where distances tie"],
)
def test_generated_scenes_are_often_awkward(awkward, share):
    verdicts = []

    @settings(QUICK, max_examples=300)
    @given(strategies.scenes(SCHEMA))
    def tally(scene):
        verdicts.append(awkward(scene.objects[:, 0].tolist()))

    tally()
    assert np.mean(verdicts) > share
