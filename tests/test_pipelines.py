"""Any mix of installed parts is refused with a reason, or runs, ignores order and resumes."""

import io

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import pellmell as pm
from pellmell.testing import strategies

REGISTRY = pm.Registry()
STAGES = [kind for kind in pm.KINDS if kind not in ("environment", "sensor", "model")]
PARTS = [(kind, name) for kind in STAGES for name in REGISTRY.names(kind)]
TRAITS = ["positions", "reward-bounds", "discrete-actions", "integer-fields"]


@st.composite
def tasks(draw):
    schema = draw(strategies.schemas(TRAITS[: draw(st.sampled_from([4, 4, 3, 2, 0]))]))
    return schema, draw(st.lists(strategies.episodes(schema), min_size=1, max_size=2))


def assemble(schema, mix):
    """An agent, or None if the mix is refused and the refusal names a part and a way out."""
    spec = {kind: {"name": name} for kind, name in mix.items()}
    if mix["matcher"] == "ids" and schema.objects:
        spec["matcher"]["field"] = schema.objects[0].name
    try:
        return pm.Agent(schema, spec, seed=3, registry=REGISTRY)
    except pm.PellmellError as refusal:
        reason = str(refusal)
    named = [f"{kind} {name!r}" for kind, name in mix.items()] + ["model"]
    assert reason.startswith(tuple(named))
    assert " does not fit " in reason
    assert "would fit" in reason
    return None


def play(agent, episodes, *, shuffle=None, reload_at=None):
    """Each action and value. `shuffle` reorders the objects and the rewards."""

    def shown(scene):
        return scene._replace(objects=shuffle(scene.objects)) if shuffle else scene

    seen = []
    for start, moves in episodes:
        agent.begin(shown(start))
        for action, scene, reward, *ends in moves:
            if len(seen) == reload_at:
                agent.save(file := io.BytesIO())
                agent = pm.load(file, registry=REGISTRY)
            chosen = np.asarray(agent.act()).tolist()
            reward = shuffle(np.atleast_1d(reward)) if shuffle else reward
            agent.observe(shown(scene), reward, *ends, action=action)
            seen.append((chosen, agent.values().tolist()))
    return seen


@pytest.mark.parametrize(("kind", "name"), PARTS)
def test_a_part_among_any_others_is_refused_or_runs_exactly(kind, name):
    ran = []

    @settings(
        max_examples=8,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],  # shrinking whole agents takes minutes
        suppress_health_check=list(HealthCheck),
    )
    @given(tasks(), st.integers(0, 2**16))
    def holds(task, seed):
        schema, episodes = task[0], 3 * task[1]
        rng = np.random.default_rng([seed, *name.encode()])
        for _ in range(20):
            mix = {one: str(rng.choice(REGISTRY.names(one))) for one in STAGES}
            mix[kind] = name
            if agent := assemble(schema, mix):
                plain = play(agent, episodes)
                assert play(assemble(schema, mix), episodes, shuffle=rng.permutation) == plain, mix
                moment = rng.integers(len(plain))
                assert play(assemble(schema, mix), episodes, reload_at=moment) == plain, mix
                return ran.append(mix)
        return None

    holds()
    assert ran, "no mix with this part was accepted"
