import numpy as np
import pytest

import pellmell as pm
from pellmell_learner.tiles import Tiles


def tiles_of(field, *values):
    tiles = Tiles.create(pm.Schema([field], actions=2))
    code = tiles.encode(pm.Scene(np.array(values, float)[:, None], np.zeros(0)))
    return [set(row[used > 0].tolist()) for row, used in zip(*code, strict=True)][:-1]


@pytest.mark.parametrize("far", [5, 19, 500])
def test_neighbouring_cells_differ_but_share_a_tile_in_a_grid_of_any_size(far):
    here, next_door, distant = tiles_of(pm.Field("x", -far, far, "position", True), 0, 1, far)
    assert here != next_door
    assert here & next_door
    assert not here & distant


def test_many_attributes_make_tilings_one_by_one():
    schema = pm.Schema([pm.Field(f"a{k}", 0, 1) for k in range(12)], actions=2)
    first, second = np.zeros((2, 12))
    second[0] = 1
    code = Tiles.create(schema).encode(pm.Scene(np.array([first, second]), np.zeros(0)))
    assert 0.8 < np.mean(code.indices[0] == code.indices[1]) < 1


def test_a_bad_template_is_explained():
    with pytest.raises(pm.PellmellError, match="'Q' is not a term"):
        Tiles.create(pm.Schema([pm.Field("x", 0, 1)], actions=2), objects=["P+Q"])
