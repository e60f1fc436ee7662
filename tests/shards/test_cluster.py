"""A real Dask scheduler and its workers, on the loopback address."""

import json
import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from support import call, environment, make_training_set, run, shard_times

from fairgain.game.designs import OneSample
from fairgain.learners.registry import make_learner
from fairgain.progress import Progress
from fairgain.shards.cluster import ClusterWorkers
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.job import Job, JobData, Recipe

AUDIT = "audit people.csv --label income --games 500 --users 20 --sigma 0.3 --no-track"


@pytest.fixture
def start():
    with ExitStack() as processes:

        def start(command, folder="."):
            Path(folder).mkdir(exist_ok=True)
            log = processes.enter_context(Path(folder, "log").open("a"))
            process = processes.enter_context(
                subprocess.Popen(
                    command.split(), cwd=folder, env=environment(), stdout=log, stderr=log
                )
            )
            processes.callback(process.kill)
            return process

        yield start


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_each_worker_keeps_the_data_between_runs_until_the_client_leaves(monkeypatch):
    monkeypatch.setattr("fairgain.shards.compute.visible_gpus", None)  # The CPU is asked for.
    training = make_training_set()
    recipe = Recipe(make_learner("small-fc", {}), OneSample(), "screen", 0, "cpu")
    job = Job(JobData(training, training.records, training.records), recipe, 1)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=3, threads_per_worker=1, processes=False, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):

        def copies():
            tasks = list(cluster.scheduler.tasks.values())
            return sum(len(each.who_has or ()) for each in tasks if "JobData" in each.key)

        settings = ComputeConfig(scheduler=cluster.scheduler_address, device="cpu")
        with closing(ClusterWorkers(settings, Progress(quiet=True))) as workers:
            list(workers.run(lambda *_: None, [(job, 0)]))
            client.amm.run_once()  # As the scheduler does every two seconds.
            time.sleep(0.2)
            assert copies() == 3
        wait_for(lambda: not cluster.scheduler.tasks)


def test_a_cluster_that_loses_workers_gives_the_results_of_a_local_run(table, start, monkeypatch):
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    start(f"dask scheduler {local} --port 0 --scheduler-file address.json", "scheduler")
    found = Path("scheduler/address.json")
    wait_for(lambda: found.exists() and found.read_text().endswith("}"))
    address = json.loads(found.read_text())["address"]

    def worker(folder):
        """Each works in its own folder, where neither the table nor the results are."""
        process = start(f"dask worker {address} {local} --nthreads 1 --no-nanny", folder)
        wait_for(lambda: "Registered to" in Path(folder, "log").read_text())
        return process

    first, second = worker("first"), worker("second")
    audit = start(f"fairgain {AUDIT} --out cluster --scheduler {address}")
    for victim, shards in ((first, 5), (second, 12)):
        wait_for(lambda shards=shards: len(shard_times("cluster")) >= shards or audit.poll())
        assert audit.poll() is None, Path("log").read_text()
        victim.kill()
    worker("third")  # The last copy of the data went with the second.
    assert audit.wait(300) == 0, Path("log").read_text()
    assert "Traceback" not in Path("log").read_text()
    assert call(f"{AUDIT} --out local --workers 1", monkeypatch) == 0
    assert Path("cluster/users.csv").read_bytes() == Path("local/users.csv").read_bytes()
    census = "census people.csv --label income --models 20 --confirm 4 --games 4 --sigma 1"
    census += " --epochs 2 --no-track"
    run(*f"fairgain {census} --out far --scheduler {address}".split())
    assert call(f"{census} --out near --workers 1", monkeypatch) == 0
    assert Path("far/people.csv").read_bytes() == Path("near/people.csv").read_bytes()
