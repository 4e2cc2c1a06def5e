"""`fit` on the log of a run."""

import tempfile
from pathlib import Path

import pellmell_lab as lab
from common import main, row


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
    main(logs)
