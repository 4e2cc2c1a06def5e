import numpy as np
import pytest

import pellmell as pm
from pellmell_worlds.crowd import orca, people
from pellmell_worlds.crowd.track_file import read_tracks
from pellmell_worlds.environments.crowd import Crowd

TRACKS = "frame,id,x,y\n10,1,0.5,1\n10,2,3,4\n20,1,0.75,1\n50,2,3,5\n30,1,1,1\n"


def play(crowd, baseline, seed):
    crowd.reset(seed)
    while not any(crowd.step(crowd.baseline(baseline))[2:]):
        pass
    return crowd.readings()


@pytest.mark.parametrize("robot", ["holonomic", "unicycle"])
def test_alone_the_robot_arrives_in_31_steps(robot):
    crowd = Crowd.create(people=0, robot=robot)
    assert play(crowd, "straight", 0) == {"success": 1, "collision": 0, "seconds": 7.75}


def test_orca_is_near_its_published_success_of_043_in_1086_seconds():
    crowd = Crowd.create()
    readings = [play(crowd, "orca", seed) for seed in range(100)]
    assert np.mean([one["success"] for one in readings]) == pytest.approx(0.43, abs=0.12)
    seconds = [one["seconds"] for one in readings if one["success"]]
    assert np.mean(seconds) == pytest.approx(10.86, abs=0.6)


def test_each_of_two_walkers_gives_way_by_half():
    """They stand 2 m apart and may close to 0.62 m in 5 s, so each may go 0.138 m/s."""
    Crowd.create()
    velocity = orca.steer(np.array([0j, 2]), np.zeros(2, complex), 0, 1 + 0j, people.gait(0.25))
    assert velocity == pytest.approx(0.138)


def test_simulated_people_keep_apart_and_arrive():
    Crowd.create()
    paths = people.circle(np.random.default_rng(0), 10, 160, 0.25).paths
    gaps = np.abs(paths[:, :, None] - paths[:, None]) + 9 * np.eye(10)
    assert gaps.min() > 0.58
    assert paths[-1] == pytest.approx(-paths[0], abs=0.05)


def test_a_person_who_passes_through_the_robot_within_a_step_is_a_collision():
    crowd = Crowd.create(people=1)
    crowd.reset(0)
    crowd.paths[:2, 0] = crowd.place + np.array([-1 + 0.5j, 1 + 0.5j])
    assert crowd.step(np.zeros(2))[1:3] == (-0.25, True)


def test_a_unicycle_that_turns_left_sees_its_goal_move_right():
    crowd = Crowd.create(people=0, robot="unicycle")
    assert crowd.reset(0).context == pytest.approx([8, 0])
    turned = crowd.step(np.array([0.0, 1.0])).scene.context
    assert turned == pytest.approx([8 * np.cos(0.25), -8 * np.sin(0.25)])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (TRACKS, ()),
        ("\ufeffMy crowd\n\n" + TRACKS.upper().replace(",", ";").replace(".", ",") + ";;;\n", ()),
        (TRACKS.replace(",", "\t").replace("\n", "\r\n"), ()),
        (TRACKS.partition("\n")[2].replace(",", "   "), ("frame", "id", "x", "y")),
    ],
)
def test_a_file_of_tracks_reads_alike_however_it_was_saved(tmp_path, text, columns):
    (path := tmp_path / "tracks.csv").write_text(text, "utf-8")
    frames, identities, places = read_tracks(str(path), columns)
    assert (frames.tolist(), identities.tolist()) == ([0, 0, 1, 2, 4], [1, 2, 1, 1, 2])
    assert places.tolist() == [0.5 + 1j, 3 + 4j, 0.75 + 1j, 1 + 1j, 3 + 5j]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRACKS.replace("0.75", "nan"), "line 4: x must be a number"),
        (TRACKS.replace("id", "who"), "no header"),
        (TRACKS + "10,1,0,0\n", "same id twice"),
        (TRACKS, "no frame with 5 people"),
    ],
)
def test_a_bad_file_of_tracks_is_explained(tmp_path, text, message):
    (path := tmp_path / "tracks.csv").write_text(text)
    with pytest.raises(pm.PellmellError, match=message):
        Crowd.create(tracks=str(path))


def test_a_replay_keeps_to_its_part_of_the_recording(tmp_path):
    rows = [f"{frame},{frame // 100},{9 + frame / 1000},{frame % 2 * 9}" for frame in range(200)]
    (path := tmp_path / "tracks.csv").write_text("\n".join(["frame,id,x,y", *rows]))
    crowd = Crowd.create(tracks=str(path), people=1, step=1.0, part=[0.5, 1.0])
    for seed in range(10):
        crowd.reset(seed)
        assert crowd.paths.real.min() >= 9.1
        assert abs(crowd.goal - crowd.place) == pytest.approx(8)
