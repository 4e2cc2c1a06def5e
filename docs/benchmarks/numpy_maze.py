"""A rival: Laurent and Piat's learner and their maze, as one plain NumPy script."""

import numpy as np

MOVES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
WALLS, CHEESES, DISCOUNT, EPSILON = 10, 5, 0.5, 0.1


def train(steps: int, seed: int, walls: int = WALLS) -> np.ndarray:
    """Each step's reward."""
    rng = np.random.default_rng(seed)
    floor = np.array([(x, y) for x in range(5, 15) for y in range(5, 15)])
    places = floor[rng.permutation(100)[: walls + CHEESES + 1]]
    mouse, places = places[-1], places[:-1]
    kinds = np.repeat([0, 1], [walls, CHEESES])
    gone = np.zeros(len(kinds), int)  # 1: just eaten, 2: absent
    q, earned = np.zeros((39 * 39 * 2, 4)), np.zeros(steps)

    def observe() -> tuple[np.ndarray, np.ndarray]:
        shown = rng.permutation(np.flatnonzero(gone < 2))
        objects = np.column_stack([places[shown] - mouse, 100 * kinds[shown]])
        return objects, ((objects[:, 0] + 19) * 39 + objects[:, 1] + 19) * 2 + kinds[shown]

    old, old_cells = observe()
    for step in range(steps):
        values = q[old_cells].sum(axis=0)
        best = np.flatnonzero(values == values.max())
        action = rng.integers(4) if rng.random() < EPSILON else best[rng.integers(len(best))]

        target = mouse + MOVES[action]
        hit = np.flatnonzero((places == target).all(axis=1) & (gone == 0))
        reward = earned[step] = 2 * kinds[hit[0]] - 1 if len(hit) else 0
        if reward >= 0 and target.min() >= 0 and target.max() < 20:
            mouse = target
        for cheese in np.flatnonzero(gone == 2):
            taken = (floor[:, None] == np.vstack([places, mouse])).all(axis=2).any(axis=1)
            places[cheese] = rng.choice(floor[~taken])
        gone = np.where(gone == 1, 2, 0)
        gone[hit] = reward > 0
        new, new_cells = observe()

        # Greedy matching (figure 7). Both lists come shuffled, which breaks the ties.
        distances = np.abs(old[:, None] - new).sum(axis=2)
        forward = len(old) < len(new)
        distances, partners = distances if forward else distances.T, []
        for distance in distances:
            partners.append(distance.argmin())
            distances[:, partners[-1]] = 10_000
        count = len(partners)
        before = old_cells[:count] if forward else old_cells[partners]
        after = new_cells[partners] if forward else new_cells[:count]

        # Rank attribution (figure 8) and the update with a step size of 1 (equation 22).
        future = DISCOUNT * q[after].max(axis=1)
        rewards = np.zeros(count)
        rewards[np.argsort(q[before, action] - future)[-1 if reward > 0 else 0]] = reward
        q[before, action] = rewards + future
        old, old_cells = new, new_cells
    return earned
