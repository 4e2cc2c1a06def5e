"""Reading data files, and turning their stamps into steps."""

import json

import numpy as np
import pytest

import pellmell as pm
from pellmell_lab.data.cells import Cells, frames_apart, usual_step
from pellmell_lab.data.sources import open_table
from pellmell_lab.data.table import MAX_COLUMNS


@pytest.fixture
def read(tmp_path):
    def opened(text, encoding="utf-8"):
        (tmp_path / "in.csv").write_bytes(text.encode(encoding))
        return open_table(tmp_path / "in.csv", ["frame", "x"])

    return opened


def wide(columns):
    names = ["frame", "x", *(f"extra{at}" for at in range(2, columns))]
    return "".join(",".join(map(str, row)) + "\n" for row in (names, *[range(columns)] * 3))


def test_a_file_may_have_as_many_columns_as_the_limit(read):
    last = MAX_COLUMNS - 1
    assert Cells(read(wide(MAX_COLUMNS)), [last]).numbers(last).tolist() == [last] * 3
    with pytest.raises(pm.PellmellError, match="2,001 columns, past the limit"):
        read(wide(MAX_COLUMNS + 1))


def test_commas_in_a_quoted_name_are_no_separators(read):
    assert read('frame;x;y;"a,b,c,d,e"\n1;2;3;4\n').names == ["frame", "x", "y", "a,b,c,d,e"]


@pytest.mark.parametrize(("row", "count"), [("1,2", 2), ("1,2,3,4", 4)])
def test_a_row_of_another_length_is_placed(read, row, count):
    with pytest.raises(pm.PellmellError, match=f"line 3.*has {count} cells for 3 named columns"):
        read(f"frame,x,y\n1,2,3\n{row}\n")


@pytest.mark.parametrize(("word", "encoding"), [("машина", "cp1251"), ("自転車", "shift_jis")])
def test_labels_in_another_code_page_are_refused(read, word, encoding):
    with pytest.raises(pm.PellmellError, match=r"line 2 has .* save it in UTF-8"):
        read(f"frame,x,kind\n1,2,{word}\n", encoding)


def test_windows_1252_is_read_and_named(read, caplog):
    assert read("frame,x,kind\n1,2,vélo\n", "cp1252").cell(0, 2) == "vélo"
    assert "Read as Windows-1252, line 2 has 'vélo'" in caplog.text
    caplog.clear()
    assert read("frame,x,kind\n1,2,vélo\n").cell(0, 2) == "vélo"
    assert not caplog.text


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("data", [[{"frame": 1, "x": 2}], {"frame": [1], "x": [2]}])
def test_json_is_named_as_such(read, data, indent):
    with pytest.raises(pm.PellmellError, match="is JSON"):
        read(json.dumps(data, indent=indent))


def steps(stamps):
    differences = np.diff(np.array(stamps, float))
    return frames_apart(differences, usual_step(differences)).tolist()


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([1, 2, 5, 9, 13, 16], [1, 3, 4, 4, 3]),
        ([10, 20, 40, 50], [1, 2, 1]),
        ([0, 100, 200, 350, 400, 500, 700], [1, 1, 1, 1, 1, 2]),
        ([0, 33, 67, 132, 133, 167, 200], [1] * 6),
        ([0.0, 0.1, 0.2, 0.23, 0.4, 0.5, 1.0], [1, 1, 1, 1, 1, 5]),
        ([7], []),
    ],
    ids=["counter", "tens", "late", "very late", "early", "one frame"],
)
def test_stamps_become_steps(stamps, expected):
    assert steps(stamps) == expected


@pytest.mark.parametrize("seed", range(5))
def test_jitter_is_rounded_away_and_dropped_frames_are_not(seed):
    rng = np.random.default_rng(seed)
    frames = np.flatnonzero(rng.random(2000) > 0.1)
    stamps = 1.7e9 + frames / 30 + rng.normal(0, 0.002, len(frames))
    assert steps(stamps) == np.diff(frames).tolist()
