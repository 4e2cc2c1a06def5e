"""The heads that actions share, so that what is learned of one carries over to its like."""

import numpy as np

import pellmell as pm

CLASSES = 32  # the most groups of like actions
LEVELS = 9  # values of each field of a continuous action
# The pace of a head, where that of a factor's level is 1.
_OWN_PACE, _JOINT_PACE, _COMMON_PACE = 3.0, 0.3, 3.0
_MOST_OWN_HEADS = 64
_CLASSED_FIELDS = 3  # of a continuous action, each in thirds


class Actions:
    """`basis` is (options, heads). Its last head is common to all. A square is a head's pace.

    `class_levels` has each class's level of each factor. Levels are numbered across the factors.
    """

    def __init__(self, schema: pm.Schema) -> None:
        self.discrete, fields = schema.action_count > 0, schema.action_fields
        if self.discrete:
            factors = np.array(schema.factors, int).reshape(schema.action_count, -1)
            self.basis, self.blocks = _discrete_basis(factors), [0, schema.action_count]
            self._classes, described = _classes(factors)
        else:
            self.basis = _continuous_basis(len(fields))
            self.blocks = list(range(0, LEVELS * len(fields) + 1, LEVELS))
            levels = np.array([np.linspace(f.low, f.high, LEVELS) for f in fields])
            self.levels = np.where([[field.integer] for field in fields], levels.round(), levels)
            described = np.array(list(np.ndindex((3,) * min(len(fields), _CLASSED_FIELDS))))[
                :, ::-1
            ]
        self.class_levels = list(_numbered(described))
        self._each = np.arange(schema.action_count)[:, None]

    def options(self, actions: pm.Array) -> pm.Array:
        """(actions, blocks): each one's option in each block. A continuous one is rounded."""
        if self.discrete:
            return self._each[actions]
        nearest: pm.Array = np.abs(actions[..., None] - self.levels).argmin(axis=-1)
        return nearest + self.blocks[:-1]

    def around_best(self, option_values: pm.Array) -> pm.Array:
        """The best continuous action, with each of its fields set to each level in turn."""
        fields = np.arange(len(self.levels))
        best = self.levels[fields, option_values.reshape(-1, LEVELS).argmax(axis=1)]
        actions = np.tile(best, (len(fields), LEVELS, 1))
        actions[fields, :, fields] = self.levels
        return actions.reshape(-1, len(fields))

    def class_of(self, action: pm.Action) -> int:
        """One of a few groups of like actions."""
        if isinstance(action, int):
            return self._classes[action]
        thirds = (self.options(action)[:_CLASSED_FIELDS] % LEVELS // 3).tolist()
        return sum(third * 3**place for place, third in enumerate(thirds))


def _discrete_basis(factors: pm.Array) -> pm.Array:
    count = len(factors)
    shared = [column[:, None] == np.unique(column) for column in factors.T if np.ptp(column)]
    if len(shared) < 2 or count <= 4:
        shared = []
    own = (
        [np.sqrt(_JOINT_PACE if shared else _OWN_PACE) * np.eye(count)]
        if count <= _MOST_OWN_HEADS or not shared
        else []
    )
    return np.hstack([*own, *shared, np.full((count, 1), np.sqrt(_COMMON_PACE))])


def _continuous_basis(fields: int) -> pm.Array:
    """Each level has a head, of which its neighbours take a part that falls with the distance."""
    gaps = np.abs(np.arange(LEVELS) - np.arange(LEVELS)[:, None])
    bumps = np.where(gaps <= 2, 0.5**gaps, 0)
    bumps *= np.sqrt(_OWN_PACE / fields) / np.linalg.norm(bumps, axis=1, keepdims=True)
    common = np.full((fields * LEVELS, 1), np.sqrt(_COMMON_PACE) / fields)
    return np.hstack([np.kron(np.eye(fields), bumps), common])


def _classes(factors: pm.Array) -> tuple[list[int], pm.Array]:
    """Each action's class, and each class's factors: as many of them as `CLASSES` allows."""
    if len(factors) <= CLASSES and factors.size:
        return list(range(len(factors))), factors
    classes = np.arange(len(factors))
    for kept in range(factors.shape[1], 0, -1):
        described, classes = np.unique(factors[:, :kept], axis=0, return_inverse=True)
        if len(described) <= CLASSES:
            return classes.ravel().tolist(), described
    return (classes.ravel() % CLASSES).tolist(), np.arange(CLASSES)[:, None]


def _numbered(factors: pm.Array) -> pm.Array:
    """Number the levels of all the factors that vary, so that no two share a number."""
    numbered, used = np.zeros((len(factors), 0), np.int64), 0
    for column in factors.T:
        distinct, levels = np.unique(column, return_inverse=True)
        if len(distinct) > 1 and used + len(distinct) <= CLASSES:
            numbered, used = np.column_stack([numbered, used + levels]), used + len(distinct)
    return numbered
