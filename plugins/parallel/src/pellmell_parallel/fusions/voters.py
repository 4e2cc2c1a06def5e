"""Who has a say in a competitive fusion."""

import pellmell as pm


def voters(q: pm.Array) -> pm.Array:
    """The objects' values. The scene's own row is no rival: it is added to each of them."""
    values: pm.Array = q[:-1] + q[-1] if len(q) > 1 else q
    return values


def losses(q: pm.Array) -> pm.Array:
    """What each voter gives up by each action: max_b q(x, b) - q(x, u)."""
    values = voters(q)
    given_up: pm.Array = values.max(axis=1, keepdims=True) - values
    return given_up
