"""A picture's background, by a weighted majority vote at each pixel (Boyer and Moore, 1991).

A colour's vote counts for more the more of the picture it fills. So an agent that keeps to one
corner stays an object, and so does a brick, once the open space behind it has been seen.
"""

from typing import Annotated

import numpy as np

import pellmell as pm
from pellmell import jit
from pellmell_vision.labelling import Picture, differ

Votes = Annotated[pm.Array, jit.Layout(np.int16, 2)]

_MOST_VOTES = 30_000
_HEAVIEST = 32  # the weight of a colour that fills a wide share of the picture; a rare one has 1
_WIDE = 0.25
_BINS = 4099  # of colours, hashed
_AVERAGED = 8  # sightings. After that, the background moves by one level towards each new one.


@jit.inline
def _bins(picture: pm.Array, channels: int, tolerance: int) -> pm.Array:
    """Each pixel's bin in a histogram of colours."""
    coarse = (np.arange(256) // (2 * tolerance + 1)).astype(np.uint32)
    bins = np.zeros((len(picture), picture.shape[1] // channels), np.uint32)
    for y in range(len(bins)):
        for channel in range(channels):
            for x in range(bins.shape[1]):
                bins[y, x] = (257 * bins[y, x] + coarse[picture[y, x * channels + channel]]) % _BINS
    return bins


@jit.inline
def _weights(bins: pm.Array) -> pm.Array:
    sample = bins[::3, ::3].ravel()
    shares = np.bincount(sample, minlength=_BINS) / len(sample)
    weights: pm.Array = 1 + (_HEAVIEST - 1) * np.minimum(shares / _WIDE, 1) ** 2
    return weights.astype(np.int64)


@jit.entry
def vote(picture: Picture, background: Picture, votes: Votes, tolerance: int) -> None:
    """Count a picture in. Under noise, a pixel's winning colour nears its median."""
    channels = picture.shape[1] // votes.shape[1]
    bins = _bins(picture, channels, tolerance)
    weights = _weights(bins)
    for y in range(len(votes)):
        changed = differ(picture, background, y, 0, picture.shape[1], 0)
        for x in range(votes.shape[1]):
            start, stop = x * channels, (x + 1) * channels
            weight, lead = weights[bins[y, x]], votes[y, x]
            if changed and differ(picture, background, y, start, stop, tolerance):
                if lead >= weight:
                    votes[y, x] = lead - weight
                    continue
                weight, lead = weight - lead, 0
            for at in range(start, stop if changed else start):
                gap = np.int64(picture[y, at]) - np.int64(background[y, at])
                settled = lead > _AVERAGED * weight
                background[y, at] += (
                    np.sign(gap) if settled else int(gap * weight / (lead + weight))
                )
            votes[y, x] = min(lead + weight, _MOST_VOTES)
