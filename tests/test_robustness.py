"""No plugin and no checkpoint can crash the interpreter: each gets an error that names it."""

import copy
import io

import numpy as np
import pytest

import pellmell as pm

SCHEMA = pm.Schema([pm.Field("x", -9, 9, "position", True)], actions=3, reward=(-1, 1))
SCENE = pm.Scene([[1], [4]])


def late(base, method, spoil):
    """A sound component whose answers are spoilt from its fifth call on."""

    def spoilt(self, *arguments):
        answer, self.calls = getattr(base, method)(self, *arguments), self.calls + 1
        return spoil(answer) if self.calls > 4 else answer

    return type("Late", (base,), {method: spoilt, "calls": 0})


def with_(**changes):
    return lambda record: record._replace(**changes)


@pytest.mark.parametrize(
    ("kind", "base", "method", "spoil", "rule"),
    [
        ("matcher", "greedy", "match", with_(successor=[0, 10**7]), "each successor"),
        ("matcher", "greedy", "match", with_(successor=[0, -2]), "each successor"),
        ("matcher", "greedy", "match", with_(successor=[1, 1]), "used once"),
        ("matcher", "greedy", "match", with_(successor=[0]), r"shape \(2,\)"),
        ("matcher", "greedy", "match", with_(successor=[0.5, 1]), "whole numbers"),
        ("matcher", "greedy", "match", with_(tracked=np.zeros((2, 0))), r"shape \(2, 1\)"),
        ("matcher", "greedy", "match", with_(tracked=np.zeros((1, 1))), r"shape \(2, 1\)"),
        ("matcher", "greedy", "match", with_(tracked=np.full((2, 1), np.nan)), "finite"),
        ("matcher", "greedy", "match", lambda match: None, "pellmell.Match"),
        ("memory", "none", "recall", with_(successor=[0, 2]), "each successor"),
        ("memory", "none", "recall", with_(context=[1.0]), r"shape \(0,\)"),
        ("memory", "none", "recall", with_(objects=np.zeros((1, 2))), r"shape \(1, 1\)"),
        ("memory", "none", "recall", with_(objects=[[np.nan]]), "finite"),
        ("memory", "none", "recall", lambda recall: None, "pellmell.Recall"),
        ("attributor", "pooled", "attribute", with_(before=np.zeros(4, int)), r"shape \(3,\)"),
        ("attributor", "pooled", "attribute", with_(after=np.ones(3, int)), "each label"),
        ("attributor", "pooled", "attribute", with_(reward=[np.nan]), "finite"),
        ("parameterization", "table", "encode", with_(indices=np.full((3, 1), 99)), "from 0 to"),
        ("parameterization", "table", "encode", with_(values=np.ones((2, 1))), "shape"),
        ("parameterization", "table", "values", lambda q: q[:1], "shape"),
        ("fusion", "sum", "fuse", lambda values: values[:2], r"shape \(3,\)"),
        ("explorer", "random", "choose", lambda action: -1, "from 0 to 2"),
        ("explorer", "random", "choose", lambda action: 1.5, "whole number"),
    ],
)
def test_a_wrong_plugin_is_named_with_its_rule(kind, base, method, spoil, rule):
    registry = pm.Registry()
    registry.add("late", late(registry.component(kind, base), method, spoil))
    agent = pm.Agent(SCHEMA, {"extends": "parallel-q", kind: {"name": "late"}}, registry=registry)
    agent.begin(SCENE)
    with pytest.raises(pm.PellmellError, match=f"{kind} 'late' broke its contract: .*{rule}"):
        for _ in range(9):
            agent.act()
            agent.observe(SCENE, 1.0)
    assert agent.steps > 0


def test_a_linear_part_stays_linear_and_claims_only_what_it_offers():
    class Pairs(pm.Linear):
        offers, feature_count = ("pairwise",), 1

        def encode(self, scene):
            return pm.Features(np.zeros((3, 1), np.int32), np.ones((3, 1)))

    registry = pm.Registry().add("pairs", Pairs)
    agent = pm.Agent(SCHEMA, {"parameterization": {"name": "pairs"}}, registry=registry)
    assert agent.parts.parameterization.traits == {"linear", "features", "pairwise"}


def spoilt_values(value):
    """Other values that a checkpoint could hold in place of this one."""
    if not isinstance(value, np.ndarray):
        yield from (-(2**40), 2**40, 0.5, float("nan"), "text", None, [1], {})
        return
    yield from (value[:-1], value[None], np.concatenate([value, value]), value.astype(object).size)
    for name in value.dtype.names or [...]:
        for wrong in (2**30, -(2**30), np.nan) if value[name].dtype.kind in "if" else ():
            if value[name].dtype.kind == "f" or wrong == wrong:
                changed = value.copy()
                changed[name] = np.array(wrong).astype(value[name].dtype)
                yield changed


LEARNERS = {
    "default": {"parameterization": {"bits": 6}},
    "planner": {},
    "parallel-q": {"attributor": {"name": "regression"}},
    "parallel-kalman": {"parameterization": {"points": 2}},
    "bayes": {"parameterization": {"features": 4}, "explorer": {"warmup": 2}},
    "reward-filter": {},
    "history": {"extends": "parallel-q", "memory": {"name": "history"}},
}


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_checkpoint_with_any_one_item_spoilt_is_refused_or_works(learner):
    registry, rng = pm.Registry(), np.random.default_rng(0)

    def play(agent):
        for _ in range(12):
            agent.act()
            agent.observe(pm.Scene(rng.integers(-2, 3, (2, 1))), rng.random())

    agent = pm.Agent(SCHEMA, pm.load_spec(learner, LEARNERS[learner]), registry=registry)
    agent.begin(SCENE)
    play(agent)
    state, outcomes = agent.state(), []
    for section, name in [(part, key) for part in state for key in state[part]]:
        for value in spoilt_values(state[section][name]):
            spoilt = copy.deepcopy(state | {section: state[section] | {name: value}})
            try:
                play(pm.Agent.from_state(spoilt, registry))
                outcomes.append("works")
            except pm.PellmellError:
                outcomes.append("refused")
    assert outcomes.count("refused") > outcomes.count("works") > 0


def test_a_flipped_bit_is_harmless_or_names_the_file(tmp_path):
    agent, registry = pm.Agent(SCHEMA, "parallel-q"), pm.Registry()
    agent.save(file := io.BytesIO())
    data, refusals = file.getvalue(), []
    for place in range(len(data) - 700, len(data), 3):  # the archive's directory
        flipped = bytearray(data)
        flipped[place] ^= 1 << place % 8
        (tmp_path / "flipped.npz").write_bytes(flipped)
        try:
            pm.load(tmp_path / "flipped.npz", registry=registry)
        except pm.PellmellError as error:
            refusals.append(str(error))
    assert refusals
    assert all("flipped.npz" in refusal for refusal in refusals)
