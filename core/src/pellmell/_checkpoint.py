"""The checkpoint format: an .npz of named arrays, with a JSON header and no pickle."""

import io
import json
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from pellmell._errors import PellmellError
from pellmell._limits import MAX_CHECKPOINT_BYTES
from pellmell._migrations import CHECKPOINT_FORMAT as FORMAT
from pellmell._migrations import migrate_checkpoint

State: TypeAlias = dict[str, dict[str, Any]]  # section -> name -> an array or JSON data
Place: TypeAlias = str | os.PathLike[str] | io.BytesIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    path = Path(path)
    partial = path.parent / f".{path.name}.{uuid.uuid4().hex[:8]}.partial"
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise PellmellError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()


def write_state(place: Place, state: Mapping[str, Mapping[str, Any]]) -> None:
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
    header = json.dumps(
        {"format": FORMAT, "arrays": list(arrays), "data": data}, default=json_scalar
    )
    arrays["header"] = np.frombuffer(header.encode(), np.uint8)
    # numpy's own savez_compressed is several times slower, for a file barely smaller.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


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
    if sum(member.file_size for member in archive.infolist()) > MAX_CHECKPOINT_BYTES:
        raise PellmellError(f"{name} unpacks past the limit of {MAX_CHECKPOINT_BYTES >> 30} GiB")

    def array(key: str) -> Any:
        if f"{key}.npy" not in archive.namelist():
            raise PellmellError(f"{name} lacks the array {key!r}")
        with archive.open(f"{key}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    header = json.loads(array("header").tobytes())
    if header["format"] > FORMAT:
        raise PellmellError(
            f"{name} has format {header['format']}, newer than this pellmell's {FORMAT}: upgrade"
        )
    return header["format"], header["data"] | {key: array(key) for key in header["arrays"]}
