"""How a state is written down, and how it later becomes features."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

import pellmell as pm
from pellmell_bayes.filters._lessons import lesson_features
from pellmell_bayes.filters.fitted.blocks import Block
from pellmell_bayes.parameterizations._inputs import Points, Scale
from pellmell_bayes.parameterizations.fourier import Fourier

_SAMPLE = 8192  # points


class FeatureEncoder:
    """For any linear parameterization. A state is one point, which is its features."""

    def __init__(self, linear: pm.Linear) -> None:
        self.dimensions, self.kinds = linear.feature_count, range(1)

    def describe(self, view: pm.View, labels: pm.Array, lessons: int) -> list[Points]:
        """Each lesson's state in a view."""
        summed = lesson_features(view, labels, lessons, self.dimensions)
        return [Points(features[None], np.zeros(1, np.int64)) for features in summed]

    def encode(self, block: Block, scale: Scale | None) -> Block:
        return block._replace(features=_sum_states(block.coordinates, block.sizes))


class FieldEncoder:
    """For `fourier`. A state is its rows' fields, so that it can be encoded at a new scale."""

    def __init__(self, fourier: Fourier) -> None:
        self._fourier = fourier
        self.dimensions, self.kinds = len(fourier.inputs.fields), range(-1, fourier.inputs.kinds)

    def describe(self, view: pm.View, labels: pm.Array, lessons: int) -> list[Points]:
        points = self._fourier.inputs.unscaled(view.scene)
        if lessons == 1 and -1 not in labels.tolist():  # the usual case needs no copy
            return [points]
        members = (labels == lesson for lesson in range(lessons))
        return [Points(points.coordinates[rows], points.kinds[rows]) for rows in members]

    def encode(self, block: Block, scale: Scale | None) -> Block:
        features = self._fourier.features_at(block.points, scale or self._fourier.scale)
        return block._replace(features=_sum_states(features, block.sizes))

    def scale_for(self, blocks: Sequence[Block]) -> Scale:
        """A scale from an even sample of the blocks' points."""
        stride = 1 + sum(len(block.kinds) for block in blocks) // _SAMPLE
        coordinates = np.concatenate([block.coordinates[::stride] for block in blocks])
        kinds = np.concatenate([block.kinds[::stride] for block in blocks])
        return self._fourier.inputs.scale_for(Points(coordinates, kinds))


def _sum_states(features: pm.Array, sizes: pm.Array) -> pm.Array:
    """The sum over each state's points, in single precision."""
    owners, count = np.repeat(np.arange(len(sizes)), sizes), len(features)
    membership = sparse.csr_array((np.ones(count), (owners, np.arange(count))), (len(sizes), count))
    return np.asarray(membership @ features, np.float32)
