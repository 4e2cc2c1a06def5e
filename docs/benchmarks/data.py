"""`match` and `fit`. The part `crowd` reads the UCY zara01 file that $ZARA01 names."""

import os
import tempfile
from pathlib import Path

import numpy as np

import pellmell_lab as lab
from common import main, row
from speed import command


def crowd() -> None:
    if "ZARA01" not in os.environ:
        raise SystemExit("set ZARA01 to the file of UCY's zara01 tracks, or name other parts")
    table = np.loadtxt(os.environ["ZARA01"])[:, [0, 1, 2, 4]]
    thinned = table[(table[:, 0] - table[:, 0].min()) % 30 == 0]
    row("", "matcher", "wrong pairs, %", "recall, %")
    for name, rows, gate in (("all", table, 1.0), ("every third", thinned, 3.0)):
        for matcher, _, _, score in lab.match(
            rows, columns="frame,id,x,y", id="id", matcher={"gate": gate},
            vary={"matcher.name": ["greedy", "optimal", "motion"]},
        ).variants:  # fmt: skip
            row(name, matcher["name"], 100 * score.wrong_share, 100 * score.recall)


def large() -> None:
    """Twenty random walkers a frame."""
    rng = np.random.default_rng(0)
    for rows in (1_000, 100_000, 1_000_000):
        places = rng.uniform(0, 50, (20, 2)) + rng.normal(0, 0.1, (rows // 20, 20, 2)).cumsum(0)
        table = np.column_stack([np.arange(rows) // 20, places.reshape(-1, 2)])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "in.csv")
            np.savetxt(path, table, "%g", ",", header="frame,x,y", comments="")
            row(f"{rows} rows: s, MB", *command(f"match {path} --out tracks.csv"))


def logs() -> None:
    """The frozen policies of a run and of a fit to its log, in the same 30 new mazes.

    The fit has another seed: with the same one it would be the very same agent. The trial on
    held-out episodes does not change it, and is skipped.
    """
    spec = "maze", {"steps": 100_000}
    for seed in range(3):
        with tempfile.TemporaryDirectory() as folder:
            log, out = Path(folder, "log.csv"), Path(folder, "run")
            lab.run(*spec, first_seed=seed, record=log, out=out, baselines=())
            agents = out, lab.fit(*spec, log=log, seed=seed + 50, holdout=0).agent
            short = {"evaluation": {"max_steps": 200}}
            scores = [lab.evaluate(agent, short, baselines=()).metrics for agent in agents]
        row(seed, *(score["reward_per_step"].mean for score in scores))


if __name__ == "__main__":
    main(crowd, large, logs)
