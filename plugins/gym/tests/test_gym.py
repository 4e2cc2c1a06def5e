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
def test_an_infinite_bound_is_no_bound_unless_the_spec_gives_one(bound):
    env = Showing(spaces.Box(np.float32([0, -bound]), np.float32([bound, bound])))
    assert from_gymnasium(env).schema.context == (pm.Field("state0", 0), pm.Field("state1"))
    assert from_gymnasium(env, context=[{}, {"high": 2}]).schema.context[1].high == 2


def test_a_vector_is_cut_into_lists_relative_to_its_own_columns():
    options = {
        "rows": [{"start": 1, "count": 2, "width": 2}, {"start": 5, "count": 1, "width": 2}],
        "objects": [{"role": "position", "relative_to": 0}, {}, {}],
    }
    space = spaces.Box(0, 9, (8,))
    found = seen(space, [4, 1, 2, 5, 6, 9, 3, 7], **options)
    assert found == ([[-3, 2, 0], [1, 6, 0], [5, 3, 1]], [4, 7])
    schema = from_gymnasium(Showing(space), **options).schema
    assert schema.objects[0] == pm.Field("column0", -9, 9, "position")
    assert [field.role for field in schema.context] == ["position", "attribute"]


@pytest.mark.parametrize(
    ("space", "white"),
    [
        (spaces.Box(0, 255, (8, 30, 3), np.uint8), 255),
        (spaces.Box(0, 255, (3, 8, 30), np.uint8), 255),
        (spaces.Box(0, 255, (8, 30), np.uint8), 255),
        (spaces.Box(0, 1, (8, 30, 3)), 1),
        (spaces.Box(-1, 1, (1, 8, 30)), 1),
    ],
)
def test_an_image_becomes_a_frame_of_bytes(space, white):
    image = space.low.copy()
    (image[:, 2, 5:6] if space.shape[0] < 8 else image[2, 5:6])[:] = white
    both = spaces.Dict(camera=space, speed=PAIR)
    environment = from_gymnasium(Showing(both, {"camera": image, "speed": [1, 2]}))
    scene, shape = environment.reset(0), (8, 30, space.low.size // 240)
    assert (environment.schema.frame, environment.schema.objects) == (shape, ())
    assert (scene.frame.shape, scene.frame.dtype, scene.context.tolist()) == (shape, "u1", [1, 2])
    assert scene.frame[2, 5].sum() == scene.frame.sum() == 255 * shape[2]


def test_a_grid_of_floats_keeps_its_fractions_and_must_be_one_hot_without_a_background():
    cells = np.zeros((2, 2, 2))
    cells[1, 0] = 1, 0.5
    space = spaces.Box(0, 1, cells.shape)
    assert seen(space, cells, background=[0])[0] == [[1, 0, 1, 0.5]]
    with pytest.raises(pm.PellmellError, match="not one-hot"):
        seen(space, cells)


def test_a_dict_action_takes_bins_for_each_dimension_or_stays_continuous():
    space = spaces.Dict(gear=spaces.Discrete(2, start=1), push=spaces.Box(-np.inf, np.inf, (2,)))
    env, bounds = Showing(PAIR, np.zeros(2), space), [[0, 1], [-2, 2]]
    binned = from_gymnasium(env, action_bounds=bounds, action_bins=[2, 3])
    assert (binned.schema.actions, binned.schema.factors[9]) == (12, (1, 1, 0))
    assert binned.action_names[9] == "2, 1, -2"
    binned.step(9)
    from_gymnasium(env, action_bounds=bounds).step(np.array([1.0, 0.5, 7.0]))
    assert [(a["gear"], a["push"].tolist()) for a in env.received] == [(2, [1, -2]), (1, [0.5, 2])]
    assert all(map(space.contains, env.received))


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (Showing(spaces.Text(5)), {}, "holds no numbers"),
        (Showing(spaces.Box(0, 255, (4, 84, 84), np.uint8)), {}, "must be one frame"),
        (Showing(PAIR), {"rows": [{"count": 2}]}, "need 4 columns"),
        (Showing(PAIR), {"context": [{"relative_to": 2}, {}]}, "which has 2"),
        (Showing(PAIR, None, PAIR), {"action_bins": [2, 2, 2]}, "has 2 continuous"),
        (Showing(PAIR, None, PAIR), {"action_bins": 10**9}, "the limit is 1,024"),
        (Showing(PAIR, None, spaces.Box(0, np.inf, (1,))), {}, "environment.action_bounds"),
    ],
)
def test_a_space_that_cannot_be_read_so_is_refused_with_the_cause(env, options, message):
    with pytest.raises(pm.PellmellError, match=message):
        from_gymnasium(env, **options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"id": "CartPol-v1"}, "Did you mean 'CartPole-v1'"),
        ({"id": "this:Zen-v0"}, "Gymnasium has no"),
        ({"context": [{}]}, "must describe all"),
        ({"anchor": 0}, "nothing observed is a grid"),
        ({"kwargs.config.vehicle_count": 3}, "Did you mean 'vehicles_count'"),
        ({"kwargs.config.observation.normalise": True}, "Did you mean 'normalize'"),
        ({"kwargs.config.action.target_speed": [9]}, "Did you mean 'target_speeds'"),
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


def test_an_exported_world_keeps_the_specs_episode_steps():
    env = to_gymnasium("mountain-car", {"episode_steps": 2})
    env.reset(seed=0)
    assert [env.step(1)[3] for _ in range(2)] == [False, True]


def test_minigrid_from_its_bare_id_has_x_across_the_view():
    spec = {"environment": {"name": "gym", "id": "MiniGrid-Empty-5x5-v0"}}
    environment = pm.make_environment(spec)
    goal = [row[1:3] for row in environment.reset(0).objects.tolist() if row[0] == 8]
    assert goal == [[3 + 2, 6 - 2]]  # the agent is at (3, 6), and the goal 2 ahead and 2 right
    assert environment.action_names[:3] == ["left", "right", "forward"]


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_an_intersection_is_relative_and_leaves_other_traffic_alone():
    from highway_env.vehicle.behavior import IDMVehicle

    usual = IDMVehicle.DISTANCE_WANTED
    config = {"action": {"type": "ContinuousAction"}, "initial_vehicle_count": 3}
    changes = {"id": "intersection-v0", "kwargs": {"config": config}}
    world = pm.make_environment("highway", {"environment": changes}).env.unwrapped
    assert usual == IDMVehicle.DISTANCE_WANTED
    assert not world.observation_type.absolute
    assert world.action_space.shape == (2,)  # the default's `lateral = false` is gone
