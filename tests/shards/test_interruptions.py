import os
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import psutil
from support import call, environment, make_training_set, run, shard_times

from fairgain.game.designs import MultiSample
from fairgain.learners.registry import make_learner
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.local import LocalWorkers


def command(out, workers):
    options = f"--label income --games 400 --users 20 --sigma 0.3 --no-track --workers {workers}"
    return ["fairgain", "audit", "people.csv", "--out", out, *options.split()]


def interrupted(out, interrupt):
    """Start an audit, interrupt it after a few more shards, and wait for all its processes."""
    enough = len(shard_times(out)) + 3
    with subprocess.Popen(
        command(out, 2),
        env=environment(),
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on that Ctrl-C is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(shard_times(out)) < enough:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        interrupt(psutil.Process(process.pid))
        # The pipe closes only when the workers, which share it, are gone too.
        messages = process.communicate(timeout=120)[1]
    assert not Path(out, "users.csv").exists()
    return process.returncode, messages


def kill_the_workers(parent):
    for child in parent.children():
        if "resource_tracker" not in " ".join(child.cmdline()):
            child.kill()


def test_workers_and_interruptions_do_not_change_the_result(table, monkeypatch):
    assert interrupted("cut", psutil.Process.kill)[0] == -signal.SIGKILL
    code, messages = interrupted("cut", lambda parent: parent.send_signal(signal.SIGINT))
    assert (code, "Traceback" in messages) == (130, False)
    code, messages = interrupted("cut", kill_the_workers)
    assert (code, "Traceback" in messages) == (1, False)
    assert "a worker process died" in messages
    kept = shard_times("cut")
    run(*command("cut", 2))
    assert call(" ".join(command("one", 1)[1:]), monkeypatch) == 0
    assert kept.items() < shard_times("cut").items()
    assert Path("cut/users.csv").read_bytes() == Path("one/users.csv").read_bytes()


def test_a_worker_whose_memory_grows_keeps_its_data():
    def grow(data, *_):
        vars(data).setdefault("ballast", b"x" * 400_000_000)  # Loky's own limit is 300 MB.
        time.sleep(1.1)  # It looks once a second.
        return os.getpid()

    data = make_training_set()
    recipe = Recipe(make_learner("xgboost", {}), MultiSample(), "audit", 0, "cpu")
    job = Job(JobData(data, data.users, data.users), recipe, 10)
    with closing(LocalWorkers(ComputeConfig(workers=2, device="cpu"))) as workers:
        first, again = ([pid for _, pid in workers.run(grow, [(job, 0)])] for _ in range(2))
    assert first == again != [os.getpid()]
