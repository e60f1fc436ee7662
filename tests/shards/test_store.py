import errno
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import call, make_training_set, shard_times

from fairgain import InputError
from fairgain.game.designs import MultiSample, OneSample
from fairgain.learners.registry import make_learner
from fairgain.progress import Progress
from fairgain.shards import store
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.runner import open_runner


def make_job(models=40, data_seed=0, users=4, **options):
    training, test = make_training_set(users=users, seed=data_seed), make_training_set(seed=9)
    learner = make_learner("small-fc", {"epochs": 1, **options})
    recipe = Recipe(learner, MultiSample(), "audit", 0, "cpu")
    return Job(JobData(training, test.users, test.records), recipe, models)


@pytest.fixture
def runner():
    with open_runner(Path("shards"), ComputeConfig(workers=1), Progress()) as runner:
        yield runner


def test_all_that_affects_the_numbers_changes_the_key_and_the_seeds():
    job = make_job()
    changes = {"purpose": "tune", "seed": 1, "design": OneSample(), "device_type": "cuda"}
    jobs = [job, make_job(data_seed=1), make_job(users=5), make_job(sigma=0.2)]
    jobs += [make_job(engine="opacus"), make_job(clip=2)]
    jobs += [replace(job, recipe=replace(job.recipe, **{k: v})) for k, v in changes.items()]
    seeds = [seed for each in jobs for shard in (0, 1) for seed in each.seeds(shard).values()]
    assert len({each.key for each in jobs}) == len(jobs)
    assert len(set(seeds)) == len(seeds)
    assert make_job(models=4000).key == make_job(engine="fleet").key == job.key


def test_jobs_that_share_a_stream_differ_by_their_settings_alone(runner):
    def sharing(stream, purpose="audit", **options):
        job = make_job(20, **options)
        recipe = replace(job.recipe, design=MultiSample(stream), purpose=purpose)
        return replace(job, recipe=recipe)

    jobs = [sharing("a", sigma=1), sharing("a", sigma=1.001), sharing("b", sigma=1.001)]
    runner.complete(jobs, "play")
    first, paired, apart = (runner.store.load(job.stored) for job in jobs)
    assert len({job.key for job in [*jobs, make_job(20, sigma=1)]}) == 4
    assert (first.member == paired.member).all()
    assert (first.member != apart.member).any()
    assert (
        0
        < np.abs(first.scores - paired.scores).max()
        < 0.01 * np.abs(first.scores - apart.scores).max()
    )
    assert not set(sharing("a", "tune").seeds(0).values()) & set(first.seed.tolist())


def test_more_games_train_only_the_new_ones(runner, capsys):
    runner.complete([make_job(23)], "play")
    first = runner.store.load(make_job(23).stored)
    assert "play: 23/23" in capsys.readouterr().err
    runner.complete([make_job(60)], "play")
    assert "20 models are stored, 40 to train" in capsys.readouterr().err
    np.testing.assert_array_equal(runner.store.load(make_job(60).stored).scores[:23], first.scores)
    assert not runner.missing([make_job(23), make_job(5)])


def test_shards_that_train_together_keep_their_key_and_those_already_stored(runner, monkeypatch):
    runner.complete([make_job(20)], "play")
    runner.complete([alone := make_job(50, sigma=0.2)], "play")
    expected, times = runner.store.load(alone.stored), shard_times(".")
    for path in Path("shards", alone.key).glob("00000[12].npz"):
        path.unlink()
    monkeypatch.setattr(type(alone.recipe.learner), "shards_per_fit", lambda *_: 2)
    together = make_job(50, sigma=0.2)
    assert (together.key, together.fits) == (alone.key, 2)
    runner.complete([together], "play")
    np.testing.assert_array_equal(runner.store.load(together.stored).scores, expected.scores)
    assert len(times.items() & shard_times(".").items()) == 2


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty", "misplaced"])
def test_a_damaged_shard_is_reported_and_trained_again(damage, runner, capsys):
    job = make_job()
    runner.complete([job], "play")
    before, path = runner.store.load(job.stored), runner.store.path(job.key, 1)
    content = path.read_bytes()
    at = content.index(before.scores[20:].tobytes())
    path.write_bytes(
        {
            "cut": content[:-40],
            "flipped": content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :],
            "empty": b"",
            "misplaced": runner.store.path(job.key, 0).read_bytes(),
        }[damage]
    )
    runner.complete([job], "play")
    assert "000001.npz is damaged; training it again" in capsys.readouterr().err
    np.testing.assert_array_equal(runner.store.load(job.stored).scores, before.scores)


def test_a_shard_of_a_later_format_is_left_alone(runner, monkeypatch):
    with monkeypatch.context() as future:
        save = np.savez
        future.setattr(np, "savez", lambda f, **a: save(f, **a | {"format": store.FORMAT + 1}))
        runner.complete([make_job()], "play")
    with pytest.raises(InputError, match="upgrade fairgain"):
        runner.complete([make_job()], "play")


def test_a_diverged_model_is_not_stored(runner):
    with pytest.raises(InputError, match="diverged"):
        runner.complete([make_job(optimizer="sgd", learning_rate=1e30)], "play")
    assert not list(Path("shards").rglob("*.npz"))


def test_a_full_disk_ends_in_one_message_and_keeps_the_finished_shards(table, monkeypatch, capsys):
    command = "audit people.csv --label income --out o --learner dpboost --budget 1 --games 40 "
    command += "--select random --workers 1 --no-track"
    save = np.savez

    def fill_up(file, **arrays):
        if len(shard_times("o")) < 2:
            return save(file, **arrays)
        file.write(b"half a shard")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(np, "savez", fill_up)
        assert call(command, monkeypatch) == 1
    assert "the disk is full" in capsys.readouterr().err.splitlines()[-1]
    kept = shard_times("o")
    assert (len(kept), list(Path("o").rglob("*-unfinished"))) == (2, [])
    assert call(command, monkeypatch) == 0
    assert kept.items() < shard_times("o").items()


def test_a_second_run_on_one_folder_is_refused(runner):
    with (
        pytest.raises(InputError, match="another run is using"),
        open_runner(Path("shards"), ComputeConfig(), Progress()),
    ):
        pass
