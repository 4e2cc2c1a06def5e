from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pellmell as pm
import pellmell_lab as lab

CLEAN = """frame,x,y,kind,id
10,0.5,0.5,car,1
10,5.5,0.5,bus,2
20,5.25,0.5,bus,2
20,0.75,0.5,car,1
30,1.25,0.5,car,1
30,1.5,0.5,bus,3
"""
TRACKS = [2, 1, 1, 2, 2, 3]
MATCH = "match in.csv --kind kind --set matcher.gate=1 --out out.csv"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("frame,x,y", " Frame , X,Y ").encode(),
        CLEAN.replace("\n20", "\n\n,,,,\n20").encode(),
        f"Caméra 3, Monday\n\n{CLEAN}".encode("cp1252"),
        CLEAN.replace("0.75,0.5,car", '0.75,0.5," Car"').encode(),
        CLEAN.replace("5.25,0.5", "5.25,\N{MINUS SIGN}0.0").encode(),
    ],
    ids=[
        "clean",
        "semicolons",
        "tabs",
        "windows",
        "header",
        "empty rows",
        "title",
        "kinds",
        "minus",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_tracks(cli, data):
    Path("in.csv").write_bytes(data)
    result = cli(f"{MATCH} --id id --json")
    written = pd.read_csv("out.csv")
    assert (written["track"].tolist(), written.iloc[0, 1]) == (TRACKS, 0.5)
    assert (result["wrong"], result["recall"]) == (0, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5.25", "NaN", "in.csv, line 4, column 'x': 'NaN' is not a number"),
        ("5.25", "", "line 4, column 'x': the number is missing"),
        ("5.25,0.5,bus,2", "5.25", "line 4"),
        ("frame,x", "frame,ex", "no column 'x'"),
        ("5.25", '"5,25"', "differ in mark"),
    ],
)
def test_a_fault_is_placed_and_leaves_no_output(cli, old, new, message):
    Path("in.csv").write_text(CLEAN.replace(old, new))
    assert message in cli(MATCH, status=2)
    assert not Path("out.csv").exists()


def test_a_gap_is_never_one_step():
    rows = {"frame": [5, 1, 2], "x": [0, 0, 0], "y": [0, 0, 0]}
    assert lab.match(rows, matcher="optimal").tracks.tolist() == [2, 1, 1]
    assert lab.match(rows, matcher={"carry": 1}).tracks.tolist() == [2, 1, 1]
    assert lab.match(rows, matcher={"carry": 2}).tracks.tolist() == [1, 1, 1]
    assert lab.match(rows).tracks.tolist() == [1, 1, 1]


def test_mot_and_headerless_files(cli):
    Path("gt.txt").write_text("1,1,0,0,4,4,1,1,1\n1,2,50,0,4,4,1,1,1\n2,2,51,0,4,4,1,1,1\n")
    assert cli("match gt.txt --mot --id id --set matcher.gate=5 --json")["found"] == 1
    Path("plain.txt").write_text("1  7 0.0 0.0\n2  7 0.1 0.0\n")
    said = cli("match plain.txt --columns frame,id,x,y --set matcher.name=optimal")
    assert "Gate 0.3, chosen from the data" in said


def test_matchers_are_compared_and_plotted(cli):
    Path("in.csv").write_text(CLEAN)
    result = cli(f"{MATCH} --id id --vary matcher.name=greedy,optimal --plot a.png --json")
    assert [variant["wrong"] for variant in result["variants"]] == [1, 0]
    assert Path("a.png").stat().st_size > 0


def test_a_formula_stays_text_and_the_input_is_never_replaced(cli):
    Path("in.csv").write_text(CLEAN.replace("bus", "=1+1"))
    cli(MATCH)
    assert "'=1+1" in Path("out.csv").read_text()
    assert "would replace" in cli("match in.csv --out in.csv", status=2)


def test_arrays_and_data_frames_give_the_same():
    rows = np.array([[1, 0, 0], [1, 9, 9], [2, 9, 8], [2, 0, 1]])
    frame = pd.DataFrame(rows, columns=["frame", "x", "y"])
    assert lab.match(frame).tracks.tolist() == [1, 2, 2, 1]
    assert lab.match(rows, columns="frame,x,y").tracks.tolist() == [1, 2, 2, 1]


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(pm.PellmellError, match="past the limit of 1 GiB"):
        lab.match(tmp_path / "big.csv")


def count(rows, **options):
    return len(set(lab.match(np.array(rows), columns="frame,x,y", **options).tracks))


@pytest.mark.parametrize("matcher", ["motion", "optimal"])
def test_parked_objects_do_not_close_the_gate_on_moving_ones(matcher):
    rng = np.random.default_rng(0)
    rows = [(t, *rng.normal([50 * i, 0], 0.1)) for t in range(100) for i in range(20)]
    rows += [(t, 5 * t, 100 + 100 * i) for t in range(100) for i in range(3)]
    assert count(rows, matcher=matcher) == 23


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("alone", [False, True])
def test_an_object_hidden_for_twelve_frames_keeps_its_track(seed, alone):
    rng = np.random.default_rng(seed)
    rows = [(t, *rng.normal([4 * t, 0], 0.5)) for t in range(80) if not 40 <= t < 52]
    rows += [(t, *rng.normal([400 - 3 * t, 200], 0.5)) for t in range(80) if not alone]
    assert count(rows) == 2 - alone


@pytest.mark.parametrize("matcher", ["motion", "optimal"])
@pytest.mark.parametrize(("late", "jitter"), [(0.012, 0), (0, 0.002)])
def test_stamps_as_frames_may_be_late_or_jitter(matcher, late, jitter):
    stamps = np.random.default_rng(0).normal(np.arange(300) / 30, jitter)
    stamps[100] += late
    rows = [(stamp, t / 2, 10 * i) for t, stamp in enumerate(stamps) for i in range(3)]
    assert count(rows, matcher=matcher) == 3


def test_a_column_of_times_tells_how_far_objects_have_come():
    rows = {"t": [*range(10), 14, 14], "x": [*range(10), 10, 14], "y": [0] * 12}
    assert lab.match(rows, time="t").tracks.tolist()[-3:] == [1, 2, 1]
    rows["frame"] = [*range(11), 10]
    assert lab.match(rows).tracks.tolist()[-3:] == [1, 1, 2]
    assert lab.match(rows, time="t").tracks.tolist()[-3:] == [1, 2, 1]
    rows["t"][5] = 4
    with pytest.raises(pm.PellmellError, match="row 5, column 't': '4' is no later than"):
        lab.match(rows, time="t")


def test_idf1_and_switches_by_hand():
    """The object is one track for three frames and then another, and one row is false."""
    rows = {"frame": [1, 2, 3, 4, 5, 5], "x": [0, 0, 0, 9, 9, 0.5], "y": [0] * 6}
    score = lab.match(rows | {"id": [7] * 5 + [-1]}, id="id", matcher={"gate": 1}).score
    assert (score.idf1, score.switches) == (2 * 3 / (5 + 6), 1)
    truth = {"frame": range(1, 7), "x": [0, 0, 0, 9.2, 9.6, 9], "y": [0] * 6, "id": [7] * 6}
    score = lab.match(rows, truth=truth, within=0.5, matcher={"gate": 1}).score
    assert (score.idf1, score.switches) == (2 * 3 / (6 + 6), 1)
    with pytest.raises(pm.PellmellError, match="--within"):
        lab.match(rows, truth=truth)


def test_recall_is_not_claimed_where_there_is_nothing_to_recall(cli):
    Path("in.csv").write_text("frame,x,y,id\n1,0,0,1\n3,0,0,1\n")
    assert "recall" not in cli("match in.csv --id id --frame-step 1")
    assert cli("match in.csv --id id --frame-step 1 --json")["recall"] is None


def mot_rows(*objects):
    """Each object is (id, left, the columns after its box), and stands for three frames."""
    rows = [(t, id, left, 0, 10, 20, *rest) for t in (1, 2, 3) for id, left, *rest in objects]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_mot_is_read_and_written_as_trackeval_does(cli):
    pedestrian, unmarked, car, reflection = (
        (1, 0, 1, 1, 1),
        (2, 50, 0, 1, 1),
        (3, 100, 1, 3, 1),
        (4, 150, 0, 12, 1),
    )
    Path("gt.txt").write_text(mot_rows(pedestrian, unmarked, car, reflection))
    result = cli("match gt.txt --mot --id id --json")
    assert (result["detections"], result["ignored"], result["idf1"]) == (3, 9, 1)

    found = [(-1, 1.5, 0.9), (-1, 100, 0.9), (-1, 150, 0.9), (-1, 300, 0.1)]
    Path("det.txt").write_text(mot_rows(*[(*row, -1, -1, -1) for row in found]))
    result = cli("match det.txt --mot --truth gt.txt --out tracks.txt --plot a.png --json")
    # The car is a false positive, the reflection is excused, and the faint box has no track.
    assert (result["tracks"], result["idf1"], result["switches"]) == (3, 2 * 3 / (3 + 6), 0)
    tracked = [(track, *row[1:], -1, -1, -1) for track, row in enumerate(found[:3], 1)]
    assert Path("tracks.txt").read_text() == mot_rows(*tracked)
    assert "would replace" in cli("match det.txt --mot --truth gt.txt --out gt.txt", status=2)


def test_boxes_and_scores_in_any_table(cli):
    rows = [
        (t, 30 * at + t, 0, 10, 20, score)
        for t in range(9)
        for at, score in enumerate([90, 80, 70, 60, -5])
    ]
    table = pd.DataFrame(rows, columns=["frame", "l", "t", "w", "h", "score"])
    assert lab.match(table, box="l,t,w,h").tracks.tolist()[-5:] == [1, 2, 3, 4, 5]
    tracks = lab.match(table, box="l,t,w,h", confidence="score").tracks
    assert tracks[-5] > 0 > tracks[-1]
    table.loc[7, "h"] = 0
    with pytest.raises(
        pm.PellmellError, match="row 7, column 'h': '0' leaves the box with no area"
    ):
        lab.match(table, box="l,t,w,h")
