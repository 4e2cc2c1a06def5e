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
    assert lab.match(rows, matcher={"carry": 2}).tracks.tolist() == [1, 1, 1]


def test_mot_and_headerless_files(cli):
    Path("gt.txt").write_text("1,1,0,0,4,4,1,1,1\n1,2,50,0,4,4,1,1,1\n2,2,51,0,4,4,1,1,1\n")
    assert cli("match gt.txt --mot --id id --set matcher.gate=5 --json")["found"] == 1
    Path("plain.txt").write_text("1  7 0.0 0.0\n2  7 0.1 0.0\n")
    assert "Gate 0.3, chosen from the data" in cli("match plain.txt --columns frame,id,x,y")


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
