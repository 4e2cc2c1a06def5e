"""A run folder. Every file in it is written whole or not at all, by one process."""

import itertools
import json
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import filelock
import tomli_w

import pellmell as pm
from pellmell_lab.runs.plan import Job, Plan
from pellmell_lab.runs.work import Stretch

_LIBRARIES = ("numpy", "numba", "scipy", "gymnasium", "pettingzoo")
_SIMULATORS = ("minatar", "highway-env", "minigrid", "ale-py")
_THEN = ", then "  # between the versions that a package has had during a run
_OWN = {  # what a run writes in its folder
    *("run.json", "results.json", "curves.csv", "curves.png", "report.html", "spec.toml"),
    *("specs", "agents", "jobs", "log", "tensorboard", ".lock", ".joined"),
}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def fresh(cls, parent: Path, title: str) -> "Folder":
        """A new folder under `parent`, named after the title."""
        name = re.sub(r"[^\w-]+", "-", title)[:60].strip("-") or "run"
        for number in itertools.count(1):
            if _make(path := parent / f"{name}-{number}"):
                break
        return cls(path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lets go of the lock however the process ends."""
        _make(self.path)
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise pm.PellmellError(f"another process is writing {self.path}") from None
        except OSError as error:
            raise pm.PellmellError(f"cannot write {self.path}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def require_empty(self) -> None:
        ours = re.compile(r"\.lock|\.run\.json\.\w+\.partial")
        if self.path.is_file() or any(not ours.fullmatch(p.name) for p in self.path.glob("*")):
            raise pm.PellmellError(
                f"{self.path} is not empty, and a run never overwrites another. Choose a new "
                f"--out, or carry on with: pellmell resume {self.path}"
            )

    def require_apart(self, log: Path) -> None:
        """Refuse a log that would take the place of the folder, or of one of its own files."""
        folder, log = self.path.resolve(), log.resolve()
        inside = log.relative_to(folder).parts if log.is_relative_to(folder) else None
        if inside is not None and (not inside or inside[0].lower() in _OWN):
            raise pm.PellmellError(f"the run writes {log} itself: give the log another name")

    def write(self, name: str, data: bytes | str) -> None:
        path = self.path / name
        _make(path.parent)
        with pm.atomic_write(path) as file:
            file.write(data.encode() if isinstance(data, str) else data)

    def _read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise pm.PellmellError(f"cannot read {self.path / name}: {error.strerror}") from None

    def _read_json(self, name: str) -> dict[str, Any] | None:
        data = self._read(name)
        try:
            return None if data is None else {**json.loads(data)}
        except (ValueError, TypeError) as error:
            raise pm.PellmellError(f"{self.path / name} is damaged: {error}") from None

    def start(self, plan: Plan, registry: pm.Registry) -> None:
        self._write_manifest(plan, _versions(registry))

    def note_versions(self, registry: pm.Registry) -> list[str]:
        """Record the packages whose versions have changed since the last start, and name them."""
        plan, versions = self.manifest()
        changed = {
            name: f"{versions[name]}{_THEN}{version}"
            for name, version in _versions(registry).items()
            if str(versions.get(name, version)).rpartition(_THEN)[2] != version
        }
        if changed:
            self._write_manifest(plan, versions | changed)
        return [f"{name} {history}" for name, history in changed.items()]

    def _write_manifest(self, plan: Plan, versions: dict[str, str]) -> None:
        manifest = {"format": pm.RUN_FORMAT, "plan": pm.unstructure(plan), "versions": versions}
        self.write("run.json", json.dumps(manifest, indent=1))

    def manifest(self) -> tuple[Plan, dict[str, str]]:
        """The plan, and the versions of the packages that it has run under."""
        manifest = self._read_json("run.json")
        if manifest is None:
            raise pm.PellmellError(f"{self.path} is not a run folder: it has no run.json")
        if manifest.get("format") not in range(1, pm.RUN_FORMAT + 1):
            raise pm.PellmellError(
                f"{self.path} has format {manifest.get('format')}, and this pellmell reads "
                f"formats up to {pm.RUN_FORMAT}: upgrade"
            )
        try:
            manifest = pm.migrate_run(manifest)
        except (KeyError, TypeError) as error:
            raise pm.PellmellError(f"{self.path / 'run.json'} is damaged: {error!r}") from None
        plan = pm.structure(manifest.get("plan"), Plan, f"{self.path / 'run.json'}: plan")
        return plan, manifest.get("versions", {})

    def prepare(self, plan: Plan) -> None:
        """Clear away what an interruption left half written, and write the specs."""
        for pattern in (".*.partial", "*/.*.partial"):
            for leftover in self.path.glob(pattern):
                leftover.unlink()
        for number, entrant in enumerate(plan.entrants, 1):
            if not entrant.baseline:
                name = "spec.toml" if plan.command == "run" else f"specs/variant{number}.toml"
                self.write(name, tomli_w.dumps(entrant.spec))

    def agent(self, job: Job) -> Path:
        return self.path / "agents" / f"{job.name}.npz"

    def checkpoint(self, job: Job) -> Path | None:
        return self.agent(job) if self.agent(job).exists() else None

    def result(self, job: Job) -> dict[str, Any] | None:
        return self._read_json(f"jobs/{job.name}.json")

    def keep(self, job: Job, stretch: Stretch) -> None:
        """In this order, a stop between two files loses nothing: the stretch is redone."""
        if stretch.log:
            self.write(f"log/{job.seed:020}-{stretch.first_step:020}.part", stretch.log)
        if isinstance(stretch.checkpoint, bytes):
            self.write(f"agents/{job.name}.npz", stretch.checkpoint)
        elif stretch.checkpoint:
            _make(self.agent(job).parent)
            pm.write_state(self.agent(job), stretch.checkpoint)
        if stretch.result:
            self.write(f"jobs/{job.name}.json", json.dumps(stretch.result))

    def join_log(self, destination: Path) -> None:
        """Put the recorded stretches together. A file that is already there is left alone."""
        parts = sorted(self.path.glob("log/*.part"))
        if parts and not destination.exists():
            with pm.atomic_write(destination) as log:
                for part in parts:
                    log.write(part.read_bytes())
        elif parts and not _holds(destination, parts):
            raise pm.PellmellError(
                f"{destination} is in the log's way: move it, then: pellmell resume {self.path}"
            )
        if parts:  # renamed first, so that a stop leaves all the parts or none
            shutil.rmtree((self.path / "log").rename(self.path / ".joined"))


def _versions(registry: pm.Registry) -> dict[str, str]:
    names = (*_LIBRARIES, *_SIMULATORS)
    found = {name: package.version for name in names for package in distributions(name=name)}
    return {"python": platform.python_version(), **registry.versions, **found}


def _holds(path: Path, parts: list[Path]) -> bool:
    with path.open("rb") as file:
        return all(file.read(part.stat().st_size) == part.read_bytes() for part in parts)


def _make(folder: Path) -> bool:
    """False if it was already there."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return False
    except OSError as error:
        raise pm.PellmellError(f"cannot make {folder}: {error.strerror}") from None
    return True
