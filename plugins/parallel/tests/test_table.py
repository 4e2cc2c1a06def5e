import numpy as np
import pytest

import pellmell as pm
from pellmell_parallel.parameterizations.table import Table


@pytest.mark.parametrize("high", [1, 1e-9])
def test_bins_cover_the_range_without_wrapping(high):
    table = Table.create(pm.Schema([pm.Field("x", 0, high)], actions=1), bins=4)
    values = high * np.array([[-0.1], [0.3], [0.6], [1.0], [1.2]])
    assert table.encode(pm.Scene(values, np.zeros(0))).indices[:-1, 0].tolist() == [0, 1, 2, 3, 3]
