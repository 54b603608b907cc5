import os
import signal

import numpy as np
import pytest

import ogive as og
from ogive.many.folder import Folder

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def run(study, tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = study.gather_every(4)
    outcomes = {f"region {k}": rows["y"] + rng.normal(size=rows.height) for k in range(8)}
    table = rows.with_columns(**outcomes, **{"region flat": 1.0})

    def run(client):
        out = tmp_path_factory.mktemp("cluster")
        fits = og.fit_many(
            "s(age) + (1 | site)", table, outcomes="region *", out=out, client=client, seed=1
        )
        assert (len(fits), list(fits.failures)) == (8, ["region flat"])
        return {file.name: file.read_bytes() for file in out.iterdir()}

    return run


@pytest.fixture(scope="module")
def local(run):
    return run(None)


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_files(run, local, client):
    assert run(client.scheduler.address) == local


def test_killing_a_worker_part_way_changes_nothing(run, local, client, monkeypatch):
    processes, save, unfinished = client.run(os.getpid), Folder.save, []
    assert os.getpid() not in processes.values()

    def kill_a_busy_worker_then_save(*arguments):
        if not unfinished:
            worker, tasks = max(client.processing().items(), key=lambda item: len(item[1]))
            unfinished.append(len(tasks))
            os.kill(processes[worker], signal.SIGKILL)
        save(*arguments)

    monkeypatch.setattr(Folder, "save", kill_a_busy_worker_then_save)
    assert run(client) == local
    assert unfinished[0] > 0
