"""The matchers under an agent and under `pellmell match`."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import pellmell as pm
import pellmell_lab as lab
from common import GAMES, main, row, shared
from pellmell_matching.matchers.motion import Motion
from speed import command

_SHORT = {"steps": 4000, "matcher": {"name": "motion"}}
Moment = tuple[pm.Action | None, pm.Scene]


def crowd() -> None:
    """zara01 through `match`, with no options."""
    table = np.loadtxt(shared("ucy-zara01.txt"))[:, [0, 1, 2, 4]]
    thinned = table[(table[:, 0] - table[:, 0].min()) % 30 == 0]
    names = ["greedy", "optimal", "motion"]
    row("IDF1; wrong pairs; recall", *names)
    for name, rows in (("every frame", table), ("every third", thinned)):
        matched = lab.match(rows, columns="frame,id,x,y", id="id", vary={"matcher.name": names})
        scores = [variant.score for variant in matched.variants]
        row(name, *(f"{100 * s.idf1:.1f}; {s.wrong_share:.2%}; {s.recall:.1%}" for s in scores))


def files() -> None:
    """Twenty random walkers a frame."""
    rng = np.random.default_rng(0)
    for rows in (1_000, 100_000, 1_000_000):
        places = rng.uniform(0, 50, (20, 2)) + rng.normal(0, 0.1, (rows // 20, 20, 2)).cumsum(0)
        table = np.column_stack([np.arange(rows) // 20, places.reshape(-1, 2)])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "in.csv")
            np.savetxt(path, table, "%g", ",", header="frame,x,y", comments="")
            row(f"{rows} rows: s, MB", *command(f"match {path} --out tracks.csv"))


def played(*spec: pm.Source, steps: int) -> tuple[pm.Schema, list[Moment]]:
    """Random play, in which an action is often repeated. An episode starts with no action."""
    world, rng = pm.make_environment(*spec), np.random.default_rng(0)
    moments, action = [(None, world.reset(0))], 0
    while len(moments) < steps:
        action = world.schema.random_action(rng) if rng.random() < 0.5 else action
        outcome = world.step(action)
        moments.append((action, outcome.scene))
        if outcome.terminated or outcome.truncated:
            moments.append((None, world.reset(len(moments))))
    return world.schema, [
        (
            action,
            pm.Scene(
                np.array(s.objects, float), np.array(() if s.context is None else s.context, float)
            ),
        )
        for action, s in moments
    ]


def tracked(matcher: pm.Matcher, moments: list[Moment]) -> Iterator[tuple[pm.Array, float]]:
    """The objects that the matcher believes in after each scene, and the seconds that it took."""
    before = moments[0][1]
    for action, scene in moments:
        before = scene._replace(objects=scene.objects[:0]) if action is None else before
        started = time.perf_counter()
        successor, objects, doubt = matcher.match(before, action, scene)
        seconds = time.perf_counter() - started
        after = scene if objects is None else scene._replace(objects=objects)
        if action is not None:
            step = pm.Step(pm.View(before, None), action, pm.View(after, None), successor, 0.0, 0.0)
            started = time.perf_counter()
            matcher.learn(step)
            seconds += time.perf_counter() - started
        before = after
        yield after.objects if doubt is None else after.objects[~doubt], seconds


def cost() -> None:
    """The median microseconds of `match` and `learn` together."""
    for name, spec in {
        "maze, 30 objects": ("maze", {"environment": {"walls": 25}}),
        "forage, 30 objects": ("forage", {"environment": {"arrivals": 4, "most": 30}}),
        "Breakout, 33 objects": ("minatar-breakout",),
    }.items():
        schema, moments = played(*spec, steps=10_000)
        seconds = [cost for _, cost in tracked(Motion.create(schema), moments)]
        row(name, 1e6 * float(np.median(seconds)))


class StraightOn(Motion):
    """Carries a missed object where its filter predicts, and learns no routes."""

    def setup(self) -> None:
        super().setup()
        self._on_grid = False


def errors(matcher: pm.Matcher, clean: list[Moment], missed: float, false: float) -> float:
    """Objects a frame that are believed in but not there, or the reverse, in the second half."""
    rng, (low, high) = np.random.default_rng(0), pm.bounds(matcher.schema.objects)

    def detect(objects: pm.Array) -> pm.Array:
        invented = np.floor(rng.uniform(low, high + 1, (rng.poisson(false), len(low))))
        return np.vstack([objects[rng.random(len(objects)) >= missed], invented])

    faulty = [(action, scene._replace(objects=detect(scene.objects))) for action, scene in clean]
    wrong = []
    for (believed, _), (_, scene) in zip(tracked(matcher, faulty), clean, strict=True):
        ours, true = (Counter(map(tuple, rows.tolist())) for rows in (believed, scene.objects))
        wrong.append((ours - true).total() + (true - ours).total())
    return float(np.mean(wrong[len(wrong) // 2 :]))


def faults() -> None:
    """A fifth of the objects missed, and then five false ones a frame."""
    row("", "carry=0", "straight on", "on routes", "confirm=false", "with doubt")
    for task in ("maze", "nyd", *(f"minatar-{game}" for game in GAMES)):
        schema, clean = played(task, steps=10_000)
        missing = Motion.create(schema, carry=0), StraightOn.create(schema), Motion.create(schema)
        inventing = Motion.create(schema, confirm=False), Motion.create(schema)
        cells = [errors(matcher, clean, 0.2, 0) for matcher in missing]
        cells += [errors(matcher, clean, 0, 5) for matcher in inventing]
        row(task, *(f"{cell:.2f}" for cell in cells))


def _switches() -> None:
    """Run by `ablations`, in a process in which a constant has been changed."""
    rng, table = np.random.default_rng(0), np.loadtxt(shared("ucy-zara01.txt"))[:, [0, 1, 2, 4]]
    scenes: list[Any] = [table[(table[:, 0] - table[:, 0].min()) % 30 == 0], table.copy()]
    frames = np.unique(table[:, 0], return_inverse=True)[1]
    scenes[1][:, 2:] += rng.normal(0, 0.3, (frames.max() + 1, 2)).cumsum(0)[frames]
    cells = [lab.match(rows, columns="frame,id,x,y", id="id").score.switches for rows in scenes]
    for task in ("maze", "nyd"):
        results = lab.run(task, "parallel-q", _SHORT, seeds=3, jobs=1, baselines=())
        cells.append(f"{results.metrics['wrong_pairs'].mean:.2%}")
    row(sys.argv[1], *cells)


def ablations() -> None:
    """Each mechanism is switched off by one constant, so the tracker is compiled afresh."""
    row("", "switches, every third frame", "switches, shaken", "wrong pairs, maze", "road")
    for name, change in {
        "as it is": "pass",
        "no common shift": "consensus._LEAST_BACKERS = 10**9",
        "no entrances": "entrances.SIGHTINGS = -1",
    }.items():
        imports = "from pellmell_matching.tracking import consensus, entrances"
        code = f"{imports}; {change}; import matchers; matchers._switches()"
        with tempfile.TemporaryDirectory() as cache:
            settings = os.environ | {"NUMBA_CACHE_DIR": cache}
            line = [sys.executable, "-c", code, name]
            subprocess.run(line, cwd=Path(__file__).parent, env=settings, check=True)


if __name__ == "__main__":
    main(crowd, files, cost, faults, ablations)
