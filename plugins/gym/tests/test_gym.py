import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import pellmell as pm
from pellmell_gym import from_gymnasium, to_gymnasium

PAIR = spaces.Box(0, 9, (2,))


class Showing(gymnasium.Env):
    """Shows one observation for ever, and keeps the actions it gets."""

    def __init__(self, space, observation=None, actions=None):
        self.observation_space, self.observation = space, observation
        self.action_space, self.received = actions or spaces.Discrete(2), []

    def reset(self, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        self.received.append(action)
        return self.observation, 0, False, False, {}


def seen(space, observation, **options):
    environment = from_gymnasium(Showing(space, observation), **options)
    scene = environment.reset(0)
    assert pm.Border(environment.schema).scene(scene)[2] == 0
    return scene.objects.tolist(), scene.context.tolist()


@pytest.mark.parametrize(
    ("space", "options", "expected"),
    [
        (spaces.Discrete(3, start=-1), {}, [-1, 0, 1]),
        (spaces.Box(-2, 2, (1,)), {"action_bins": 3}, [[-2], [0], [2]]),
        (spaces.MultiDiscrete([2, 2], start=[0, 5]), {}, [[0, 5], [0, 6], [1, 5], [1, 6]]),
    ],
)
def test_actions_count_from_zero_through_the_space(space, options, expected):
    env = Showing(PAIR, np.zeros(2), space)
    environment = from_gymnasium(env, **options)
    for action in range(environment.schema.actions):
        environment.step(action)
    assert np.array(env.received).tolist() == expected
    assert all(map(space.contains, env.received))


@pytest.mark.parametrize("stack", [False, True])
@pytest.mark.parametrize("rows", [[], [[1, 2]], [[1, 2], [3, 4]]])
def test_a_sequence_gives_rows_alone_or_in_a_dict(stack, rows):
    space = spaces.Sequence(PAIR, stack=stack)
    value = np.reshape(rows, (-1, 2)) if stack else tuple(map(np.array, rows))
    assert seen(space, value) == (rows, [])
    both = spaces.Dict(cars=space, lane=spaces.Discrete(4), note=spaces.Text(5))
    assert seen(both, {"cars": value, "lane": 3, "note": "hi"}) == (rows, [3])


def test_two_lists_become_kinds_and_a_row_may_be_a_dict():
    named = spaces.Sequence(spaces.Dict(at=PAIR, size=spaces.Discrete(3)))
    value = {"a": ([1, 2],), "b": ({"at": [3, 4], "size": 2},)}
    objects, _ = seen(spaces.Dict(a=spaces.Sequence(PAIR), b=named), value)
    assert objects == [[1, 2, 0, 0], [3, 4, 2, 1]]


def test_only_the_presence_column_tells_padding_from_an_object():
    rows = np.array([[1, 7, 7], [0, 0, 0], [1, 0, 0], [0, 0, 0], [1, 5, 6]])
    found = seen(spaces.Box(0, 9, (5, 3)), rows, presence=0, own_row=True)
    assert found == ([[0, 0], [5, 6]], [7, 7])


def test_fields_can_pick_columns_and_drop_what_is_out_of_range():
    fields = [{"column": 1, "high": 5, "drop": True}]
    assert seen(spaces.Box(0, 9, (2, 2)), [[1, 2], [3, 8]], objects=fields)[0] == [[2]]


def test_a_one_hot_grid_gives_cells_relative_to_the_anchor():
    grid = np.zeros((3, 4, 2), bool)
    grid[2, 1, 0] = grid[0, 3, 1] = True
    space = spaces.Box(0, 1, grid.shape, bool)
    assert seen(space, grid) == ([[0, 1, 2], [1, 3, 0]], [])
    assert seen(space, grid, anchor=0) == ([[1, 2, -2]], [1, 2])


def test_a_grid_of_codes_leaves_out_its_background():
    space = spaces.Box(0, 5, (2, 2), int)
    assert seen(space, [[0, 4], [1, 0]], grid=True, background=[0, 1])[0] == [[4, 1, 0]]


@pytest.mark.parametrize("bound", [np.inf, 3.4e38])
def test_an_unbounded_dimension_is_refused_with_the_key_that_mends_it(bound):
    space = spaces.Box(0, np.array([1, bound], np.float32))
    with pytest.raises(pm.PellmellError, match=r"dimension 1.*environment.context\[1\].high"):
        from_gymnasium(Showing(space))
    assert from_gymnasium(Showing(space), context=[{}, {"high": 2}]).schema.context[1].high == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"id": "CartPol-v1"}, "Did you mean 'CartPole-v1'"),
        ({"id": "this:Zen-v0"}, "Gymnasium has no"),
        ({"context": [{}]}, "must describe all"),
        ({"anchor": 0}, "nothing observed is a grid"),
        ({"kwargs.config.vehicle_count": 3}, "Did you mean 'vehicles_count'"),
        ({"kwargs.config.observation.normalise": True}, "Did you mean 'normalize'"),
        ({"kwargs.config.other_vehicles_type": "this.s"}, "must be a class in highway_env"),
    ],
)
def test_a_mistake_is_named_and_nothing_named_is_imported(settings, message):
    with pytest.raises(pm.PellmellError, match=message):
        pm.make_environment("highway", {"environment": pm.nest(settings)})
    assert "this" not in sys.modules


def test_a_missing_package_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "minatar", None)
    monkeypatch.delitem(gymnasium.registry, "MinAtar/Breakout-v1", raising=False)
    with pytest.raises(pm.PellmellError, match="pip install minatar"):
        pm.make_environment("minatar-breakout")


def test_highway_is_in_metres_with_the_ego_as_context():
    objects, (_, speed), *_ = pm.make_environment("highway").reset(0)
    assert speed == 25
    assert 0 < len(objects) <= 9
    assert objects[:, 0].min() > 5


def test_minatars_sticky_action_does_not_outlive_a_reset():
    sticky = {"environment": {"kwargs": {"sticky_action_prob": 0.9}}}
    environment, paths = pm.make_environment("minatar-breakout", sticky), []
    for _ in range(2):
        environment.reset(1)
        paths.append([environment.step(1).scene.context[0] for _ in range(100)])
        environment.env.unwrapped.game.last_action = 1
    assert paths[0] == paths[1]


def test_freeways_time_limit_is_a_truncation():
    environment = pm.make_environment("minatar-freeway")
    environment.reset(0)
    ends = {environment.step(0)[2:] for _ in range(2501)}
    assert ends == {(False, False), (False, True)}


@pytest.mark.parametrize("world", ["maze", "nyd", "wet-chicken", "mountain-car", "forage"])
def test_our_worlds_pass_gymnasiums_checker_and_come_back(world):
    check_env(to_gymnasium(world), skip_render_check=True)
    back = from_gymnasium(to_gymnasium(world))
    assert len(back.schema.objects) == len(pm.make_environment(world).schema.objects)
    assert pm.Border(back.schema).scene(back.reset(0))[2] == 0
