"""Arrays in a zip file. A large one is written in pieces, and without its zeros if it has many."""

import itertools
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pellmell._schema import Array

_LARGE = 2**20  # bytes; anything smaller is simply deflated
_PIECE = 2**20  # items, a whole number of bytes of a mask
_SAMPLES, _SAMPLE_BYTES = 16, 4096
_WORTH_DEFLATING = 0.2  # deflate is fast only on what it shrinks to about this share


def is_sparse(array: Array) -> bool:
    if array.nbytes < _LARGE or array.dtype.kind not in "fiu" or array.itemsize > 8:
        return False
    return bool(4 * np.count_nonzero(_bits(array)) < 3 * array.size)


def _bits(array: Array) -> Array:
    """Flat and as whole numbers, so that -0.0 is not taken for 0."""
    return array.ravel().view(f"u{array.itemsize}")


def _pieces(array: Array) -> Iterator[Array]:
    flat = array.ravel()
    return (flat[start : start + _PIECE] for start in range(0, flat.size, _PIECE))


def write_dense(archive: zipfile.ZipFile, key: str, array: Array) -> None:
    archive.compression = _method(array)
    with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
        np.save(member, array, allow_pickle=False)


def write_sparse(archive: zipfile.ZipFile, key: str, array: Array) -> None:
    """As two members: a bit for each item, and the items that are not zero."""
    masks = [np.packbits(_bits(piece) != 0) for piece in _pieces(array)]
    write_dense(archive, f"{key}.mask", np.concatenate(masks))
    kept = (piece[_bits(piece) != 0] for piece in _pieces(array))
    count = int(np.count_nonzero(_bits(array)))
    _write_pieces(archive, key, kept, {"descr": array.dtype.str, "shape": (count,)})


def _write_pieces(
    archive: zipfile.ZipFile, key: str, pieces: Iterable[Array], header: dict[str, object]
) -> None:
    filled = (piece for piece in pieces if piece.size)
    first = next(filled, np.zeros(0))
    archive.compression = _method(first, small=0)
    with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header | {"fortran_order": False})
        for piece in itertools.chain([first], filled):
            member.write(piece.view(np.uint8).data)


def _method(array: Array, small: int = _LARGE) -> int:
    if array.nbytes <= small:
        return zipfile.ZIP_DEFLATED
    data = array.ravel().view(np.uint8)
    starts = range(0, data.size, math.ceil(data.size / _SAMPLES))
    sample = b"".join(data[start : start + _SAMPLE_BYTES].tobytes() for start in starts)
    shrinks = len(zlib.compress(sample, 1)) < _WORTH_DEFLATING * len(sample)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED


def read_dense(archive: zipfile.ZipFile, key: str) -> Array:
    with archive.open(f"{key}.npy") as member:
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
    return array


def read_sparse(archive: zipfile.ZipFile, key: str, shape: Sequence[int], dtype: str) -> Array:
    mask, kept = read_dense(archive, f"{key}.mask"), read_dense(archive, key)
    array, used = np.zeros(shape, dtype), 0
    for number, piece in enumerate(_pieces(array)):
        bits = mask[number * _PIECE // 8 : (number + 1) * _PIECE // 8]
        there = np.unpackbits(bits)[: piece.size].view(bool)
        count = int(np.count_nonzero(there))
        piece[there] = kept[used : used + count].reshape(count)
        used += count
    if used != kept.size or kept.dtype != array.dtype:
        raise ValueError(f"the mask of {key} does not fit its values")
    return array
