import numpy as np
import pytest

import pellmell as pm
from pellmell_worlds.environments.maze import Maze
from pellmell_worlds.environments.mountain_car import MountainCar
from pellmell_worlds.environments.nyd import FAST, SLOW, NewYorkDriving
from pellmell_worlds.environments.wet_chicken import WetChicken, aim_values

NORTH, SOUTH, EAST, WEST = range(4)


def rows(scene):
    return sorted(scene.objects.tolist())


def test_a_wall_stops_the_mouse_and_costs_one():
    maze = Maze.create(layout="#MC")
    start = rows(maze.reset(0))
    scene, rewards, *_ = maze.step(WEST)
    assert (rows(scene), sorted(rewards)) == (start, [-1, 0])
    assert start == [[-1, 0, 0], [1, 0, 1]]


def test_a_cheese_is_seen_underfoot_then_absent_then_back_as_a_new_object():
    maze = Maze.create(layout="MC", scalar=True)
    maze.reset(0)
    [identity] = maze.truth().identities
    scene, reward, *_ = maze.step(EAST)
    assert (rows(scene), reward, maze.truth().earners.tolist()) == ([[0, 0, 1]], 1, [identity])
    assert [len(maze.step(NORTH).scene.objects) for _ in range(2)] == [0, 1]
    assert maze.truth().identities != [identity]


def test_the_mazes_reference_walks_round_a_wall():
    maze = Maze.create(layout="...\nM#C\n.#.", scalar=True)
    maze.reset(0)
    assert [maze.step(maze.reference()).reward for _ in range(4)] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"layout": "M?"}, "has '?'"), ({"layout": "M.\n."}, "equally long"), ({"walls": 999}, "fit")],
)
def test_a_bad_maze_is_explained(options, message):
    with pytest.raises(pm.PellmellError, match=message):
        Maze.create(**options)


@pytest.mark.parametrize(
    ("hindering", "row", "speed", "rewards"),
    [
        ("pass", 9, SLOW, [-10, 0.1]),
        ("pass", 7, FAST, [-1, 0.1]),
        ("queue", 7, FAST, [-1, -1]),
        ("pass", 12, SLOW, [0.1, 0.1]),
    ],
)
def test_the_rules_of_the_road(hindering, row, speed, rewards):
    road = NewYorkDriving.create(hindering=hindering, traffic=0.0)
    road.cars = [[row, road.lane, speed, 0, 0]]
    assert [road.step(0).reward for _ in range(2)] == rewards


def test_the_roads_reference_all_but_never_pays():
    road = NewYorkDriving.create()
    assert np.mean([road.step(road.reference()).reward for _ in range(1000)]) > 0.095


def test_wet_chicken_pays_by_nearness_until_it_falls():
    river = WetChicken.create(turbulence=1e-9)
    river.position = 8.5
    assert river.step(np.array([1.0]))[1:3] == (pytest.approx(0.95), False)
    assert river.step(np.array([1.0]))[1:3] == (-1, True)


def test_wet_chickens_best_aim_keeps_clear_of_the_edge():
    aims, values = aim_values(0.3)
    assert aims[values.argmax()] == pytest.approx(9.07, abs=0.03)


def test_mountain_cars_reference_takes_about_49_steps():
    car, steps = MountainCar.create(), 0
    for seed in range(300):
        car.reset(seed)
        while not car.step(car.reference()).terminated:
            steps += 1
    assert steps / 300 + 1 == pytest.approx(49.2, abs=5)


def test_forage_pays_for_food_and_charges_for_hazards():
    forage = pm.make_environment("forage", {"environment": {"arrivals": 0.0, "drift": 0.0}})
    forage.objects, forage.identities = np.array([[0, 0.2, 0], [1, 0.4, 0]]), np.arange(2)
    assert [forage.step(0).reward for _ in range(3)] == [1, -1, 0]


def test_the_detector_misses_and_invents_at_its_rates():
    maze = pm.make_environment("maze", {"detector": {"missed": 0.2, "false_objects": 5.0}})
    maze.reset(0)
    identities = np.concatenate([(maze.step(NORTH), maze.truth())[1][0] for _ in range(400)])
    assert np.sum(identities >= 0) / 400 == pytest.approx(0.8 * 15, rel=0.05)
    assert np.sum(identities < 0) / 400 == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize(
    ("view", "visible"),
    [
        ({"sight": 3.0}, lambda x, y: x * x + y * y <= 9),
        ({"angle": 100.0}, lambda x, y: x >= abs(y) / 1.19),
    ],
)
def test_a_limited_view_shows_just_what_is_inside_it(view, visible):
    crowded = {"environment": {"walls": 60}}
    whole = pm.make_environment("maze", crowded).reset(0).objects.tolist()
    seen = pm.make_environment("maze", crowded, {"detector": view}).reset(0).objects.tolist()
    assert seen == [row for row in whole if visible(*row[:2])]
    assert 0 < len(seen) < len(whole)
