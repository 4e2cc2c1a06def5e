"""Against a real scheduler and worker processes, on the loopback address alone."""

import os
import threading
import time

import pytest
from distributed import LocalCluster

import pellmell as pm
import pellmell_lab as lab

SPEC = ("maze", {"steps": 60, "parameterization": {"bits": 8}})


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_lost(address, tmp_path):
    registry, fuse = pm.Registry(), tmp_path / "fuse"

    class Fatal(pm.Fusion):
        def fuse(self, view, actions, q):
            if fuse.exists():
                fuse.unlink(missing_ok=True)
                os._exit(1)
            return q.sum(axis=0)

    options = {"seeds": 3, "registry": registry.add("fatal", Fatal), "baselines": ["random"]}
    spec = (*SPEC, {"fusion": {"name": "fatal"}})
    local = lab.run(*spec, jobs=1, **options)
    fuse.touch()
    remote = lab.run(*spec, cluster=address, checkpoint_seconds=0.002, **options)
    assert not fuse.exists()
    assert remote.variants[0].curves.tolist() == local.variants[0].curves.tolist()
    assert remote.baselines[0].metrics == local.baselines[0].metrics


def test_a_worker_that_lacks_a_plugin_says_which(address):
    registry = pm.Registry()
    registry.versions["pellmell-rare"] = "1"
    registry.entries.append(registry.entry("fusion", "sum")._replace(name="rare"))
    registry.entries[-1] = registry.entries[-1]._replace(package="pellmell-rare")
    with pytest.raises(
        pm.PellmellError, match=r"worker tcp://127\.0\.0\.1:\d+ lacks pellmell-rare"
    ):
        lab.run(*SPEC, {"fusion": {"name": "rare"}}, cluster=address, registry=registry)


def test_a_lost_scheduler_is_named_with_the_way_to_carry_on(cli):
    with local_cluster(0) as cluster:

        def close_once_it_has_a_job():
            while not cluster.scheduler.tasks:
                time.sleep(0.05)
            cluster.close()

        (closing := threading.Thread(target=close_once_it_has_a_job, daemon=True)).start()
        said = cli(f"run maze-paper --out run --cluster {cluster.scheduler_address}", status=2)
        closing.join()
    assert "Carry on with: pellmell resume run" in said
    assert "lost the scheduler" in said
