"""Hashed tile coding (Albus, 1975), one set of tilings for each object."""

import math
from typing import Annotated, NamedTuple

import attrs
import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_learner.tilings import Cut, tilings

_USUAL_MOVE = 8.5**0.5  # in cells, or in twelfths of a continuous position's range
_CUT = np.dtype(
    [(name, int if name == "column" else float) for name in (*Cut._fields, "limit")]
    + [("stride", np.uint64)]
)
_TEMPLATES = ("P", "P+A", "P+A+C", "3P+A", "p+A", "P+A+c", "3P+A+3C", "P+A+M", "3P+A+M", "p+A+M")


class _Layout(NamedTuple):
    cuts: Annotated[pm.Array, jit.Layout(_CUT, 1)]
    members: jit.Ints  # each tiling's cuts, one tiling after another
    starts: jit.Ints  # where each tiling's members start, and then where the last one's end
    per_object: int  # the tilings of an object come first, then those of the scene's own row
    doubt_column: int
    bits: int


class Tiles(pm.Linear):
    """Cut the fields into overlapping tiles; a row's value is the sum of its tiles' weights.

    Each tile has a weight per action and one that the actions share. A template names the fields
    of a tiling: P the positions, A the attributes, C the context, M the motion fields;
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
        fastest: tuple[float, ...] = pm.option(
            (),
            "Per axis, the fastest heading that is told apart. Unset: 31 for an integer, and "
            "else a quarter of the range.",
        )

    options: Options
    offers = ("rowwise",)
    needs = ("schema:discrete-actions", "schema:bounds")
    vouches = True

    def setup(self) -> None:
        schema, options = self._with_headings_bounded(), self.options
        self.feature_count = 2**options.bits
        pm.check_memory("the tiles", self.size, "lower parameterization.bits")
        of_objects = tilings(schema, options.objects, options.copies, of_objects=True)
        of_scene = tilings(schema, options.scene, options.copies, of_objects=False)
        everything = [*of_objects, *of_scene]
        cuts = sorted({cut for tiling in everything for cut in tiling})
        fields = (*schema.objects, *schema.context)
        limits = [max(-fields[cut.column].low, fields[cut.column].high) for cut in cuts]
        table = zip(cuts, limits, _strides(schema, cuts), strict=True)
        self._layout = _Layout(
            cuts=np.array([(*cut, limit, stride) for cut, limit, stride in table], _CUT),
            members=np.array([cuts.index(cut) for tiling in everything for cut in tiling], int),
            starts=np.cumsum([0, *map(len, everything)]),
            per_object=len(of_objects),
            doubt_column=int(schema.columns("doubt").max(initial=-1)),
            bits=options.bits,
        )
        self._width = max(len(of_objects), len(of_scene))

    def _with_headings_bounded(self) -> pm.Schema:
        """A heading may be as large as the position's range, but the usual ones are far smaller."""
        fields, positions = list(self.schema.objects), self.schema.columns("position")
        if not (motion := pm.MotionColumns.of(self.schema)):
            return self.schema
        usual = [
            31 if fields[c].integer else _USUAL_MOVE * (fields[c].span / 12) for c in positions
        ]
        fastest = self.options.fastest or usual
        if len(fastest) != len(positions) or min(fastest) <= 0:
            raise pm.MisfitError(f"`fastest` needs {len(positions)} numbers above 0")
        for column, most in enumerate(fastest, motion.heading):
            most = math.ceil(most) if fields[column].integer else most
            fields[column] = attrs.evolve(fields[column], low=-most, high=most)
        return attrs.evolve(self.schema, objects=fields)

    def basis(self, actions: pm.Array) -> pm.Array:
        return np.column_stack([super().basis(actions), np.ones(len(actions))])

    def encode(self, scene: pm.Scene) -> pm.Features:
        shape = (len(scene.objects) + 1, self._width)
        features = pm.Features(np.zeros(shape, np.int32), np.zeros(shape))
        _encode(scene.objects, scene.context, self._layout, *features)
        return features

    def values(self, theta: pm.Array, code: pm.Features, actions: pm.Array) -> pm.Array:
        if theta.ndim > 1 or actions is not self.grid:
            return super().values(theta, code, actions)
        q = np.zeros((len(code.indices), len(actions)))
        _add_weights(theta.reshape(self.feature_count, -1), *code, q)
        return q


def _strides(schema: pm.Schema, cuts: list[Cut]) -> list[int]:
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
    return [strides.get(cut, 0) for cut in cuts]


@jit.inline
def _mix(key: np.uint64) -> np.uint64:
    """The first round of SplitMix64."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return key ^ (key >> np.uint64(27))


@jit.inner
def _hash_cuts(objects: pm.Array, context: pm.Array, cuts: pm.Array) -> pm.Array:
    """(cuts, rows): the tile of each row along each cut, hashed or as an offset in memory."""
    count, width = objects.shape
    hashes = np.zeros((len(cuts), count + 1), np.uint64)
    for number, cut in enumerate(cuts):
        salt, scale = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15), 1 / cut.width
        for row in range(count if cut.column < width else count + 1):
            value = objects[row, cut.column] if cut.column < width else context[cut.column - width]
            place = (min(cut.limit, max(-cut.limit, value)) - cut.low) * scale + cut.offset
            tile = np.uint64(np.int64(min(cut.most, max(-cut.most, np.floor(place)))))
            hashes[number, row] = tile * cut.stride if cut.stride else _mix(salt + tile)
    return hashes


@jit.entry
def _encode(
    objects: jit.Floats2,
    context: jit.Floats,
    layout: _Layout,
    indices: jit.Indices2,
    values: jit.Floats2,
) -> None:
    """A tile's index is the hash of its hashed cuts' sum, plus its other cuts' offsets."""
    hashes, count = _hash_cuts(objects, context, layout.cuts), len(objects)
    keys, offsets = np.empty(count + 1, np.uint64), np.empty(count + 1, np.uint64)
    last_index = np.uint64(2**layout.bits - 1)
    for tiling in range(len(layout.starts) - 1):
        keys.fill(2 * tiling + 2)
        offsets.fill(0)
        for member in layout.members[layout.starts[tiling] : layout.starts[tiling + 1]]:
            sums = offsets if layout.cuts[member].stride else keys
            for row in range(count + 1):
                sums[row] += hashes[member, row]
        of_objects = tiling < layout.per_object
        slot = tiling if of_objects else tiling - layout.per_object
        for row in range(count) if of_objects else range(count, count + 1):
            doubted = (
                of_objects and layout.doubt_column >= 0 and objects[row, layout.doubt_column] != 0
            )
            if not doubted or tiling == 0:
                key = _mix(keys[row] + np.uint64(doubted)) * np.uint64(0x94D049BB133111EB)
                index = (key >> np.uint64(64 - layout.bits)) + offsets[row]
                indices[row, slot], values[row, slot] = index & last_index, 1.0


@jit.entry
def _add_weights(
    weights: jit.Floats2, indices: jit.Indices2, values: jit.Floats2, q: jit.Floats2
) -> None:
    """Add to q each tile's weight for each action, and the last one, which actions share."""
    for row in range(len(q)):
        for slot in range(indices.shape[1]):
            tile, value = indices[row, slot], values[row, slot]
            for action in range(q.shape[1]):
                q[row, action] += value * (weights[tile, action] + weights[tile, -1])
