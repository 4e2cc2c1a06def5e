"""The parts that surround a component under test, so that no other plugin is needed."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

import pellmell as pm
from pellmell._trivial import NoMatcher, Pooled, Random, Sum


class Nearest(pm.Matcher):
    """Pair two objects of one kind if each is the other's nearest."""

    offers = ("keeps-kinds",)

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        if not (len(before.objects) and len(after.objects)):
            return pm.Match(np.full(len(before.objects), -1))
        distance = np.zeros((len(before.objects), len(after.objects)))
        for column in self.schema.columns("position"):
            distance += np.abs(before.objects[:, column, None] - after.objects[:, column])
        kind = self.schema.columns("kind")
        unlike = (before.objects[:, None, kind] != after.objects[:, kind]).any(axis=2)
        distance[unlike] = np.inf
        rows, nearest = np.arange(len(distance)), distance.argmin(axis=1)
        mutual = (distance.argmin(axis=0)[nearest] == rows) & ~unlike[rows, nearest]
        return pm.Match(np.where(mutual, nearest, -1))


class Tracking(Nearest):
    """Also add each object's displacement, and carry a lost object for one step."""

    @property
    def fields(self) -> Sequence[pm.Field]:
        motion = [
            pm.Field(f"{field.name}_moved", -field.span, field.span, "motion", field.integer)
            for field in self.schema.objects
            if field.role == "position"
        ]
        return (*motion, pm.Field("carried", 0, 1, "doubt", integer=True))

    def match(self, before: pm.Scene, action: pm.Action | None, after: pm.Scene) -> pm.Match:
        successor = super().match(before, action, after).successor
        position, paired = self.schema.columns("position"), successor >= 0
        added = np.zeros((len(after.objects), len(position) + 1))
        moved = after.objects[successor[paired]][:, position] - before.objects[paired][:, position]
        added[successor[paired], :-1] = moved
        lost = np.flatnonzero(~paired & (before.objects[:, -1] == 0))[:1]
        ghosts = before.objects[lost]
        ghosts[:, -1], successor[lost] = 1, len(after.objects)
        return pm.Match(successor, np.vstack([np.hstack([after.objects, added]), ghosts]))


class Plane(pm.Linear):
    """q is linear in each field, and quadratic in a continuous action."""

    offers = ("rowwise", "constant")
    needs = ()

    def setup(self) -> None:
        self.low, high = pm.bounds((*self.schema.objects, *self.schema.context))
        self.span = np.where(high > self.low, high - self.low, 1)
        self.feature_count = 2 + len(self.low)
        self.scale = 4 * self.feature_count  # so that plain gradient steps do not diverge

    def encode(self, scene: pm.Scene) -> pm.Features:
        count, width = scene.objects.shape
        values = np.zeros((count + 1, self.feature_count))
        values[-1, 0] = values[:-1, 1] = 1
        values[:-1, 2 : 2 + width] = (scene.objects - self.low[:width]) / self.span[:width]
        values[:, 2 + width :] = (scene.context - self.low[width:]) / self.span[width:]
        indices = np.tile(np.arange(self.feature_count, dtype=np.int32), (count + 1, 1))
        return pm.Features(indices, values / self.scale)

    def basis(self, actions: pm.Array) -> pm.Array:
        if self.schema.action_count:
            return super().basis(actions)
        low, high = pm.bounds(self.schema.action_fields)
        scaled = (actions - low) / (high - low)
        return np.hstack([np.ones((len(actions), 1)), scaled, scaled**2])

    def prior(self) -> pm.Array:
        return np.cos(np.arange(self.size)) / 4

    def prior_root(self) -> pm.Array:
        # Not diagonal, so that a transposed factor shows.
        return np.eye(self.size) + np.eye(self.size, k=-1) / 2

    def constant(self) -> pm.Array:
        weights = np.zeros((self.feature_count, self.size // self.feature_count))
        weights[0, : self.schema.action_count or 1] = self.scale
        return weights.ravel()


class Curved(pm.Parameterization):
    """q is not linear in the parameters, and its code is its own affair."""

    offers = ("rowwise",)

    def setup(self) -> None:
        self.plane = Plane.create(self.schema)

    @property
    def size(self) -> int:
        return self.plane.size

    def encode(self, scene: pm.Scene) -> dict[str, pm.Features]:
        return {"plane": self.plane.encode(scene)}

    def values(self, theta: pm.Array, code: dict[str, pm.Features], actions: pm.Array) -> pm.Array:
        return self.plane.values(theta + np.sin(theta) / 2, code["plane"], actions)


class Blank(pm.Filter):
    """Keep the prior, under which actions often tie, with a wide spread around it."""

    offers = ("spread", "covariance")
    width = 10.0

    def setup(self) -> None:
        self.mean = self.parameterization.prior()
        if isinstance(self.parameterization, Plane):
            self.mean[:] = 0

    def update(self, step: pm.Step, lessons: pm.Lessons, belief: pm.Belief) -> None:
        pass

    @property
    def covariance(self) -> pm.Array:
        return self.width**2 * np.eye(len(self.mean))

    def sample(self, rng: np.random.Generator) -> pm.Array:
        return self.mean + self.width * rng.standard_normal(len(self.mean))

    def spread(self, view: pm.View, actions: pm.Array) -> pm.Array:
        nudged = self.mean + np.eye(len(self.mean) + 1, len(self.mean))
        sums = self.parameterization.values(nudged, view.code, actions).sum(axis=-2)
        spread: pm.Array = self.width * np.linalg.norm(sums[:-1] - sums[-1], axis=0)
        return spread


class Opinionated(Blank):
    """Keep arbitrary parameters."""

    def setup(self) -> None:
        self.mean = near_prior(self.parameterization, np.random.default_rng(0))


def near_prior(parameterization: pm.Parameterization, rng: np.random.Generator) -> pm.Array:
    # Repeating a prime number of draws keeps millions of parameters cheap.
    prior = parameterization.prior()
    draws = rng.standard_normal(1009).astype(np.result_type(prior, np.float32))
    return np.asarray(prior + np.tile(draws, len(prior) // len(draws) + 1)[: len(prior)])


class Shared(pm.Attributor):
    """Give each old row a lesson and an equal share of the reward."""

    offers = ("per-object", "covers-objects", "conserves-reward", "ends-episodes")

    def attribute(self, step: pm.Step, belief: pm.Belief) -> pm.Lessons:
        before, after = np.arange(step.before.rows), np.full(step.after.rows, -1)
        if not step.terminated:
            paired = np.flatnonzero(step.successor >= 0)
            after[step.successor[paired]], after[-1] = paired, before[-1]
        return pm.Lessons(before, after, np.full(len(before), step.reward / len(before)))


class Silent(pm.Attributor):
    """Give no lesson."""

    def attribute(self, step: pm.Step, belief: pm.Belief) -> pm.Lessons:
        return pm.Lessons(np.full(step.before.rows, -1), np.full(step.after.rows, -1), np.zeros(0))


class Immediate(pm.Attributor):
    """Give up to two lessons, with nothing to bootstrap from."""

    def attribute(self, step: pm.Step, belief: pm.Belief) -> pm.Lessons:
        before = np.arange(step.before.rows) % 2
        return pm.Lessons(before, np.full(step.after.rows, -1), self.rewards(step, before, belief))

    def rewards(self, step: pm.Step, labels: pm.Array, belief: pm.Belief) -> pm.Array:
        return step.reward + np.arange(labels.max() + 1.0)


class Fulfilled(Immediate):
    """Give lessons whose rewards are just what the belief expects."""

    def rewards(self, step: pm.Step, labels: pm.Array, belief: pm.Belief) -> pm.Array:
        return np.bincount(labels, belief.q(step.before, np.array([step.action]))[:, 0])


def payoff(actions: pm.Array) -> pm.Array:
    """What each of some actions earns in the world that `Inert` describes."""
    earned: pm.Array = np.cos(actions.reshape(len(actions), -1).sum(axis=1) - 1.2)
    return earned


class Inert(pm.Model):
    """Expect nothing to move. The first action of a plan decides nearly all of its worth."""

    def learn(self, step: pm.Step, lessons: pm.Lessons) -> None:
        pass

    def predict(self, view: pm.View, plans: pm.Array) -> pm.Forecast:
        sizes, places = plans.shape[:2], view.scene.objects[:, self.schema.columns("position")]
        rewards = np.full((*sizes, view.rows), 0.5 / view.rows)
        rewards[:, 0, -1] = payoff(plans[:, 0])
        hazards = np.full_like(rewards, 0.1 / view.rows)
        outlook = np.full((len(plans), view.rows), 1 / view.rows)
        return pm.Forecast(np.tile(places, (*sizes, 1, 1)), rewards, hazards, outlook)


class OneAction(pm.Planner):
    """Try each legal action of a coarse grid, twice over."""

    usual_model = "Inert"

    def search(self, view: pm.View) -> tuple[pm.Array, pm.Array]:
        actions, mask = self.schema.action_grid(2), view.scene.mask
        plans = (actions if mask is None else actions[mask])[:, None].repeat(2, axis=1)
        return plans, self.model.predict(view, plans).shares(self.discount).sum(axis=1)


STANDINS: dict[str, tuple[type[pm.Component], ...]] = {
    "matcher": (Nearest, Tracking, NoMatcher),
    "parameterization": (Plane, Curved),
    "filter": (Opinionated, Blank),
    "attributor": (Pooled, Shared),
    "model": (Inert,),
    "fusion": (Sum,),
    "explorer": (Random,),
}


def claiming(cls: type[pm.Component], needs: Collection[str]) -> type[pm.Component]:
    """A property's own stand-in, made to claim whatever is needed of it."""
    return type(cls.__name__, (cls,), {"offers": (*cls(None).offers, *traits(needs, cls.kind))})


def traits(needs: Collection[str], kind: str) -> Iterator[str]:
    """Those that are needed of one kind, or of the schema."""
    return (need.partition(":")[2] for need in sorted(needs) if need.startswith(f"{kind}:"))
