"""Fitting the reward of a step that does not end: *wages*, plus what each source pays."""

import numpy as np

import pellmell as pm
from pellmell_planning.contact import products, rollout
from pellmell_planning.contact.batch import FEW, Batch
from pellmell_planning.contact.cuts import least, mean_cut
from pellmell_planning.contact.encounters import Encounters, encounters_of
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.physics import Physics, Sources, Terms, ignorance
from pellmell_planning.contact.regression import Choice, Factors, stepwise

_WAYS = 3  # in which a source pays: for touches, progress and remoteness
_ALONE = 0.9  # the share of its objects that have a scene to themselves


def fit_touches(layout: Layout, physics: Physics, batch: Batch) -> Physics:
    """For each source, the radius that best explains the reward that all else leaves."""
    met, sources, steps = encounters_of(layout, physics, batch), physics.sources, batch.ordinary
    left = batch.sample.steps["reward"] - wages_of(physics, batch) - paid_by(sources, met)
    radius, consumed = np.zeros((2, layout.kinds + 1))
    for source, encounters in met.items():
        own = sources.touch_reward[source] * _measures(sources, source, encounters)[0]
        distances = encounters.distances(sources.stretch[source])
        nearest = least(distances, encounters.step, encounters.steps)
        radius[source] = mean_cut(nearest[steps], (left + own)[steps]).threshold
        if (touched := distances < radius[source]).any():
            consumed[source] = encounters.lost[touched].mean()
    return physics._replace(sources=sources._replace(touch_radius=radius, consumed=consumed))


def fit_rewards(layout: Layout, physics: Physics, batch: Batch) -> Physics:
    """One regression for the wages and for every source's rates, so that they do not overlap."""
    met, sources, steps = encounters_of(layout, physics, batch), physics.sources, batch.ordinary
    if len(steps) < FEW:
        return physics._replace(sources=ignorance(layout).sources)
    features = products.offered(layout, physics, batch)
    states = rollout.state_features(batch.after.take(steps, axis=1), physics.scale, features)
    measures = (_measures(sources, source, met[source])[:, steps] for source in met)
    design = Factors(batch.basis[:, steps], np.vstack([states, *measures]))
    choice = _choice(layout, physics, features, _WAYS * len(met))
    fit = stepwise([design], batch.sample.steps["reward"][steps], choice)

    own, rates = fit.states < len(features), np.zeros((_WAYS, layout.kinds + 1))
    place, way = np.divmod(fit.states[~own] - len(features), _WAYS)
    rates[way, np.array(list(met), np.int64)[place]] = fit.weights[~own]
    actions = fit.actions[own]
    wages = Terms(np.zeros_like(actions), actions, features[fit.states[own]], fit.weights[own])
    touch, progress, remoteness = rates
    sources = sources._replace(
        touch_reward=touch,
        touch_radius=sources.touch_radius * (touch != 0),
        consumed=sources.consumed * (touch != 0),
        progress=progress,
        remoteness=remoteness,
    )
    return physics._replace(wages=wages, sources=sources)


def wages_of(physics: Physics, batch: Batch) -> pm.Array:
    wages: pm.Array = rollout.evaluate(physics.wages, batch.basis, batch.after, physics.scale, 1)[0]
    return wages


def paid_by(sources: Sources, met: dict[int, Encounters]) -> pm.Array | float:
    """Per step, what all the sources pay."""
    rates = np.column_stack([sources.touch_reward, sources.progress, sources.remoteness])
    paying = [source for source in met if rates[source].any()]
    return sum((rates[source] @ _measures(sources, source, met[source]) for source in paying), 0.0)


def _measures(sources: Sources, source: int, met: Encounters) -> pm.Array:
    """(ways, steps): its touches and, if it comes alone, the distance gained and that left."""
    touching = met.distances(sources.stretch[source]) < sources.touch_radius[source]
    alone = np.count_nonzero(np.diff(met.step)) >= _ALONE * (len(met.step) - 1)
    before, after = alone * met.lengths
    return np.array(
        [np.bincount(met.step, row, met.steps) for row in (touching, before - after, after)]
    )


def _choice(layout: Layout, physics: Physics, features: pm.Array, measures: int) -> Choice:
    """The state's features, and then the sources' measures, which no action multiplies."""
    alone = np.zeros((layout.basis_size, measures), bool)
    alone[0] = True
    plain = products.plain(layout, features)
    kept = products.kept(layout, physics.wages, 0, features)
    return Choice(
        np.hstack([plain, alone]),
        np.hstack([kept, alone]),
        np.hstack([np.zeros_like(plain), ~alone]),
    )
