"""Which products of an action's and a state's features the regressions may try."""

import numpy as np

import pellmell as pm
from pellmell_planning.contact import frame
from pellmell_planning.contact.batch import Batch
from pellmell_planning.contact.layout import Layout
from pellmell_planning.contact.physics import LINEAR, NOWHERE, SHAPES, Physics, Terms


def moving_slots(layout: Layout, physics: Physics, batch: Batch) -> pm.Array:
    """The slots that change and are no copy of another. Only those need be predicted."""
    moving = np.count_nonzero(batch.after[layout.slots : 2 * layout.slots], axis=1)
    moving[_copies(layout, physics)] = 0
    return np.flatnonzero(moving)


def _copies(layout: Layout, physics: Physics) -> list[int]:
    copies = frame.goal_fields(physics.frame.goal) if physics.frame.sure else []
    return [slot for slot in copies if slot < layout.fields]


def offered(layout: Layout, physics: Physics, batch: Batch) -> pm.Array:
    """The constant, a line in each number of the state, and every shape of each slot."""
    flags = np.zeros((layout.state_size, SHAPES), bool)
    flags[:, LINEAR] = flags[: layout.slots] = True
    flags[np.ptp(batch.after, axis=1) == 0] = False
    for slot in _copies(layout, physics):
        flags[[slot, layout.slots + slot]] = False
    return np.append(0, 1 + np.flatnonzero(flags))


def plain(layout: Layout, features: pm.Array) -> pm.Array:
    """Any feature of the action alone, and any line in the state alone."""
    flags = np.zeros((layout.basis_size, len(features)), bool)
    flags[:, 0] = flags[0, (features - 1) % SHAPES == LINEAR] = True
    return flags


def kept(layout: Layout, terms: Terms, output: int, features: pm.Array) -> pm.Array:
    flags = np.zeros((layout.basis_size, 1 + SHAPES * layout.state_size), bool)
    flags[terms.action[terms.output == output], terms.state[terms.output == output]] = True
    return flags[:, features]


def of_places(layout: Layout, physics: Physics, features: pm.Array) -> pm.Array:
    """The features that tell where the robot or its goal is. That alone moves nothing."""
    places = [
        *range(layout.fields, layout.slots),
        *frame.goal_fields(physics.frame.goal) * physics.frame.sure,
    ]
    if physics.frame.origin != NOWHERE:
        places += range(physics.frame.origin, physics.frame.origin + layout.axes)
    return np.isin((features - 1) // SHAPES, places)
