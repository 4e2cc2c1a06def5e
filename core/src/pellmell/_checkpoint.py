"""The checkpoint format: an .npz of named arrays, with a JSON header and no pickle."""

import io
import json
import math
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from pellmell import _archive
from pellmell._errors import PellmellError
from pellmell._limits import MAX_CHECKPOINT_BYTES
from pellmell._migrations import CHECKPOINT_FORMAT as FORMAT
from pellmell._migrations import migrate_checkpoint

State: TypeAlias = dict[str, dict[str, Any]]  # section -> name -> an array or JSON data
Place: TypeAlias = str | os.PathLike[str] | io.BytesIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk.

    It keeps the permissions of the file that it replaces, and a link keeps pointing to it.
    """
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.partial"
    try:
        with partial.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise PellmellError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()


def write_state(place: Place, state: Mapping[str, Mapping[str, Any]]) -> None:
    """Save sections of arrays and JSON data as a checkpoint. A file is replaced atomically."""
    if isinstance(place, io.BytesIO):
        _write(place, state)
    else:
        with atomic_write(place) as file:
            _write(file, state)


def _write(file: IO[bytes], state: Mapping[str, Mapping[str, Any]]) -> None:
    flat = {
        f"{section}.{name}": state[section][name] for section in state for name in state[section]
    }
    arrays = {key: value for key, value in flat.items() if isinstance(value, np.ndarray)}
    data = {key: value for key, value in flat.items() if key not in arrays}
    sparse = {key: (a.shape, a.dtype.str) for key, a in arrays.items() if _archive.is_sparse(a)}
    dense = [key for key in arrays if key not in sparse]
    header = {"format": FORMAT, "arrays": dense, "sparse": sparse, "data": data}
    arrays["header"] = np.frombuffer(json.dumps(header, default=json_scalar).encode(), np.uint8)
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for key, array in arrays.items():
            (_archive.write_sparse if key in sparse else _archive.write_dense)(archive, key, array)


def json_scalar(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise PellmellError(f"a checkpoint holds arrays and JSON data, not {type(value).__name__}")


def describe(place: Place) -> str:
    return "the checkpoint" if isinstance(place, io.BytesIO) else str(place)


def read_state(place: Place) -> State:
    """The sections of a checkpoint in today's format, or an error that says what is wrong."""
    name = describe(place)
    try:
        with zipfile.ZipFile(place) as archive:
            version, flat = _read(archive, name)
        state: State = {}
        for key, value in flat.items():
            section, _, item = key.partition(".")
            state.setdefault(section, {})[item] = value
        return migrate_checkpoint(state, version)
    except PellmellError:
        raise
    except OSError as error:
        raise PellmellError(f"cannot read {name}: {error.strerror or error}") from None
    except Exception as error:  # a flipped bit can make zipfile or NumPy raise almost anything
        raise PellmellError(f"{name} is cut short, damaged or no checkpoint ({error})") from None


def _read(archive: zipfile.ZipFile, name: str) -> tuple[int, dict[str, Any]]:
    _check_size(sum(member.file_size for member in archive.infolist()), name)
    header = json.loads(_archive.read_dense(archive, "header").tobytes())
    if header["format"] > FORMAT:
        raise PellmellError(
            f"{name} has format {header['format']}, newer than this pellmell's {FORMAT}: upgrade"
        )
    sparse = header.get("sparse", {})
    for key in (*header["arrays"], *sparse):
        if f"{key}.npy" not in archive.namelist():
            raise PellmellError(f"{name} lacks the array {key!r}")
    sizes = (abs(math.prod(shape)) * np.dtype(dtype).itemsize for shape, dtype in sparse.values())
    _check_size(sum(sizes), name)
    arrays = {key: _archive.read_dense(archive, key) for key in header["arrays"]}
    arrays |= {key: _archive.read_sparse(archive, key, *sparse[key]) for key in sparse}
    return header["format"], header["data"] | arrays


def _check_size(size: int, name: str) -> None:
    if size > MAX_CHECKPOINT_BYTES:
        raise PellmellError(f"{name} unpacks past the limit of {MAX_CHECKPOINT_BYTES >> 30} GiB")
