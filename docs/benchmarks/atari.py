"""Atari 100k. Each finished job is kept in runs/atari.jsonl, so remove that file to start anew."""

import csv
import json
import os
import resource
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from statistics import fmean, median
from typing import Any

import pellmell_lab as lab
from common import main, row, shared

KEPT = Path("runs/atari.jsonl")
SEEDS, WORKERS = 3, int(os.environ.get("JOBS", 2))
TUNED = {"assault", "asterix", "boxing", "breakout", "gopher", "kangaroo", "kungfumaster"}
TUNED |= {"mspacman", "pong", "seaquest"}
PUBLISHED = ("DER", "SPR", "DreamerV3", "BBF")


def _published() -> dict[str, dict[str, float]]:
    """By the ROM's name."""
    from ale_py import roms

    names = {rom.replace("_", ""): rom for rom in roms.get_all_rom_ids()}
    with shared("atari-100k.csv").open() as file:
        return {
            names[line["game"].lower()]: {
                k: float(line[k]) for k in ("random", "human", *PUBLISHED)
            }
            for line in csv.DictReader(file)
        }


def _job(game: str, seed: int) -> dict[str, Any]:
    settings = {"environment.game": game}
    results = lab.run("atari", settings=settings, first_seed=seed, baselines=(), jobs=1)
    return {
        "game": game,
        "seed": seed,
        "score": results.metrics["return"].mean,
        "seconds": results.variants[0].cpu_seconds,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def _finished() -> list[dict[str, Any]]:
    return [json.loads(line) for line in KEPT.read_text().splitlines()] if KEPT.exists() else []


def play() -> None:
    """Each job has a process of its own, so that its memory can be measured."""
    done = {(job["game"], job["seed"]) for job in _finished()}
    jobs = [(game, seed) for seed in range(SEEDS) for game in _published()]
    KEPT.parent.mkdir(exist_ok=True)
    with ProcessPoolExecutor(WORKERS, max_tasks_per_child=1) as pool:
        for future in as_completed([pool.submit(_job, *job) for job in jobs if job not in done]):
            with KEPT.open("a") as file:
                print(json.dumps(future.result()), file=file)


def table() -> None:
    jobs, scores = _finished(), _published()
    row("Game", "Random", "Human", *PUBLISHED, "`default`", "Its seeds")
    for game, known in scores.items():
        own = [job["score"] for job in jobs if job["game"] == game]
        known["default"] = fmean(own)
        row(game, *(f"{score:,.0f}" for score in known.values()), [round(one) for one in own])
    tuned = [game for game in scores if game.replace("_", "") in TUNED]
    groups = {"tuned": tuned, "others": list(scores.keys() - tuned), "all": list(scores)}
    for label, games in groups.items():
        for average in (fmean, median):
            columns = [
                [_normalised(scores[g], name) for g in games] for name in (*PUBLISHED, "default")
            ]
            row(f"{len(games)} {label}, {average.__name__}", *map(average, columns))
    row("above SPR", sum(known["default"] > known["SPR"] for known in scores.values()))
    for clock in jobs[0]["seconds"]:
        row(f"CPU seconds: {clock}", fmean(job["seconds"][clock] for job in jobs))
    row("most MB", max(job["megabytes"] for job in jobs))


def _normalised(scores: dict[str, float], name: str) -> float:
    return (scores[name] - scores["random"]) / (scores["human"] - scores["random"])


if __name__ == "__main__":
    main(play, table)
