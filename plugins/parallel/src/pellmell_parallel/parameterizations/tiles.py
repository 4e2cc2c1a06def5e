"""Hashed tile coding (Albus, 1975), one set of tilings for each object."""

import numpy as np

import pellmell as pm
from pellmell_parallel.compiled import inlined, loop
from pellmell_parallel.sparse import SparseLinear
from pellmell_parallel.tilings import Cut, tilings

_TEMPLATES = ("P", "P+A", "P+A+C", "3P+A", "p+A", "P+A+c", "3P+A+3C", "P+A+M", "3P+A+M", "p+A+M")


class Tiles(SparseLinear):
    """Cut the fields into overlapping tiles; a row's value is the sum of its tiles' weights.

    Each tile has a weight per action and one that the actions share. A template names the fields
    of a tiling: P the positions, A the attributes, C the context, M the matcher's motion fields;
    a small letter makes one tiling for each field of the group, and a number scales the width.
    The kind is always included. A tile is 1 wide for an integer of up to 64 values, an eighth of
    the range for any other position, and a quarter for the rest. More than three attributes or
    context fields are taken one at a time. A doubted object has a single tile of its own.
    """

    @pm.options
    class Options:
        objects: tuple[str, ...] = pm.option(_TEMPLATES, "Templates for each object.")
        scene: tuple[str, ...] = pm.option(
            ("", "C", "c", "3C"), "Templates for the scene's own row."
        )
        copies: int = pm.option(
            2, "Shifted copies of a continuous tiling.", at_least=1, at_most=32, examples=(1,)
        )
        bits: int = pm.option(
            18, "Tiles are hashed into 2^bits rows.", at_least=1, at_most=30, examples=(6,)
        )

    options: Options

    def setup(self) -> None:
        schema, options = self.schema, self.options
        self.feature_count = 2**options.bits
        pm.check_memory("the tiles", self.size, "lower parameterization.bits")
        of_objects = tilings(schema, options.objects, options.copies, of_objects=True)
        of_scene = tilings(schema, options.scene, options.copies, of_objects=False)
        everything = [*of_objects, *of_scene]
        cuts = sorted({cut for tiling in everything for cut in tiling})
        members = [[cuts.index(cut) for cut in tiling] for tiling in everything]
        self._layout = (
            np.array(cuts, dtype=float).reshape(len(cuts), 5),
            _strides(schema, cuts),
            np.array([cut for tiling in members for cut in tiling], dtype=np.uint32),
            np.cumsum([0, *map(len, members)]),
            len(of_objects),
            int(schema.columns("doubt").max(initial=-1)),
            options.bits,
        )
        self._width = max(len(of_objects), len(of_scene))
        self._hashes = np.empty((len(cuts) + 2, 0), np.uint64)  # scratch

    def basis(self, actions: pm.Array) -> pm.Array:
        return np.column_stack([super().basis(actions), np.ones(len(actions))])

    def encode(self, scene: pm.Scene) -> pm.Features:
        objects, context = scene
        shape = (len(objects) + 1, self._width)
        if shape[0] > self._hashes.shape[1]:
            self._hashes = np.empty((len(self._hashes), 2 * shape[0]), np.uint64)
        indices, values = np.zeros(shape, np.int32), np.zeros(shape)
        _encode(objects, context, *self._layout, self._hashes, indices, values)
        return pm.Features(indices, values)


def _strides(schema: pm.Schema, cuts: list[Cut]) -> pm.Array:
    """Tiles along the first two positions are not hashed, but lie side by side in memory.

    A scene then touches far fewer pages. A stride of 0 means that the cut is hashed.
    """
    positions = schema.columns("position")[:2].tolist()
    tiles = {
        cut: int(min(schema.objects[cut.column].span / cut.width, 2 * cut.most)) + 2
        for cut in cuts
        if cut.column in positions
    }
    tiles = {cut: count for cut, count in tiles.items() if count <= 70}
    across = max((count for cut, count in tiles.items() if cut.column == positions[0]), default=1)
    strides = {cut: 1 if cut.column == positions[0] else across for cut in tiles}
    return np.array([strides.get(cut, 0) for cut in cuts], np.int64)


@inlined
def _mix(key: np.uint64) -> np.uint64:
    """The first round of SplitMix64."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return key ^ (key >> np.uint64(27))


@loop
def _encode(
    objects: pm.Array, context: pm.Array,
    cuts: pm.Array, strides: pm.Array, members: pm.Array, starts: pm.Array,
    per_object: int, doubt: int, bits: int,
    hashes: pm.Array, indices: pm.Array, values: pm.Array,
) -> None:  # fmt: skip
    count, width = objects.shape
    hashes[:, count] = 0
    # Each cut is hashed once for all rows; a tiling's key is the sum of its cuts' hashes.
    for k in range(len(cuts)):
        column, low, scale, offset = int(cuts[k, 0]), cuts[k, 1], 1 / cuts[k, 2], cuts[k, 3]
        salt = np.uint64(k + 1) * np.uint64(0x9E3779B97F4A7C15)
        for row in range(count if column < width else count + 1):
            value = objects[row, column] if column < width else context[column - width]
            tile = min(cuts[k, 4], max(-cuts[k, 4], np.floor((value - low) * scale + offset)))
            number = np.uint64(np.int64(tile))
            hashes[k, row] = number * np.uint64(strides[k]) if strides[k] else _mix(salt + number)
    keys, places = hashes[-1, : count + 1], hashes[-2, : count + 1]
    mask = np.uint64(2**bits - 1)
    for tiling in range(len(starts) - 1):
        keys[:], places[:] = 2 * tiling + 2, 0
        for member in members[starts[tiling] : starts[tiling + 1]]:
            sums = places if strides[member] else keys
            for row in range(count + 1):
                sums[row] += hashes[member, row]
        slot = tiling if tiling < per_object else tiling - per_object
        for row in range(count) if tiling < per_object else range(count, count + 1):
            doubted = doubt >= 0 and row < count and objects[row, doubt] != 0
            if not doubted or tiling == 0:
                key = _mix(keys[row] + np.uint64(doubted)) * np.uint64(0x94D049BB133111EB)
                index = ((key >> np.uint64(64 - bits)) + places[row]) & mask
                indices[row, slot], values[row, slot] = index, 1.0
