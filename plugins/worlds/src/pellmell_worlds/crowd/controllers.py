"""Hand-written controllers to set beside a learner. Each gives the velocity that it wants."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import pellmell as pm
from pellmell_worlds.crowd import orca
from pellmell_worlds.crowd.people import SPEED, gait

_INFLUENCE = 2.0  # metres, beyond which a person does not repel
_REPULSION = 1.5


class Situation(NamedTuple):
    """The true state, relative to the robot and in the world's axes."""

    goal: complex
    people: pm.Array
    velocities: pm.Array  # the people's
    own_velocity: complex
    step: float  # in seconds


def straight(now: Situation) -> complex:
    return now.goal * SPEED / max(abs(now.goal), SPEED * now.step)


def potential_field(now: Situation) -> complex:
    """The goal attracts and near people repel (Khatib, 1986)."""
    distances = np.abs(now.people)
    pushes = np.maximum(0, 1 / distances - 1 / _INFLUENCE) * now.people / distances**2
    wanted = straight(now) - _REPULSION * complex(pushes.sum())
    return wanted * SPEED / max(abs(wanted), SPEED)


def reciprocal(now: Situation) -> complex:
    """ORCA. It is given the people's true velocities, and wrongly expects them to give way."""
    places, velocities = np.append(0j, now.people), np.append(now.own_velocity, now.velocities)
    preferred = now.goal * SPEED / max(abs(now.goal), SPEED)
    return orca.steer(places, velocities, 0, preferred, gait(now.step))


CONTROLLERS: dict[str, Callable[[Situation], complex]] = {
    "straight": straight,
    "potential-field": potential_field,
    "orca": reciprocal,
}
