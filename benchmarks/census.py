"""How close a census comes to the truth, and what it costs.

    python benchmarks/census.py truth [--bank FILE] [--femnist FOLDER] [--seed N]
    python benchmarks/census.py few [--bank FILE] [--femnist FOLDER] [--seed N] [--only TEXT]
    python benchmarks/census.py adult
    python benchmarks/census.py scale ROWS

The truth is the plain difference, in less out, over models that no census has seen: 1,600, or for
`few` 800 (400 of a convnet). All models are kept in results/census-truth, or in --store.
"""

import argparse
import itertools
import resource
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
from scipy.special import log_softmax, logsumexp
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import fairgain
from fairgain.progress import Progress
from fairgain.shards.runner import open_runner
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.describe import describe
from fairgain.studies.census.run import screen
from fairgain.studies.census.setup import read_census

TRUTH_MODELS, ROWS, SIGMAS = 1600, (500, 4000), (0.1, 0.7)
RUNS = {12: 10, 60: 10, 400: 2}
"""How many independent censuses there are of each size."""
FEW_RUNS = ((4, True, 10), (4, False, 10), (16, True, 4), (60, False, 2))
"""The models, whether their insides count, and the censuses. The convnet gets half as many."""
STORED_INSIDES = "fairgain.studies.screening.screen.stored_insides"
EXPOSED = 0.715
"""The separation at which the risk is 1."""


def plain_difference(census, runner):
    """Return each row's separation and gain, by id. It shares no statistics with the census."""
    [job] = census.screening_jobs(runner)
    runner.complete([job], census.purpose)
    labels, odds, right, member = census.data.training.records.labels, [], [], []
    for shard in runner.store.each(job.stored):
        logs = log_softmax(shard.scores.astype(float), axis=2)
        own = np.eye(logs.shape[2], dtype=bool)[labels]
        odds.append(logs[:, own] - logsumexp(np.where(own, -np.inf, logs), axis=2))
        right.append(shard.scores.argmax(axis=2) == labels)
        member.append(shard.member)
    odds, right, member = map(np.concatenate, (odds, right, member))
    finite = odds[np.abs(odds) < 700]
    odds, sides = odds.clip(finite.min() - 1, finite.max() + 1), (member, ~member)
    deviation = np.sqrt(sum(odds.var(axis=0, where=side) for side in sides) / 2 + 1e-9)
    separation = np.subtract(*(odds.mean(axis=0, where=side) for side in sides)) / deviation
    gain = np.subtract(*(right.mean(axis=0, where=side) for side in sides))
    users = census.prepared.dataset.users[census.prepared.split.base]
    return pd.DataFrame({"separation": separation.clip(-8, 8), "gain": gain}, users)


def judged(census, runner, true):
    """Return one census's figures against the truth, and those of its models' plain difference."""
    [found] = screen(census, runner)
    entry, people = describe(census, census.settings[0], found, found.people[0], None)
    people = people.set_index("user")
    plain, true = plain_difference(census, runner), true.loc[people.index]
    exposed = true["separation"] > EXPOSED
    covered = true["separation"].between(people["separation_low"], people["separation_high"])
    return {
        "mean": people["separation"].mean() / true["separation"].mean(),
        "top 100": people["separation"][:100].mean() / true["separation"][:100].mean(),
        "count": entry.counts.exposed,
        "holds": entry.counts.exposed_low <= exposed.sum() <= entry.counts.exposed_high,
        "covered": covered[exposed].mean(),
        "found": true["separation"]
        .nlargest(len(true) // 100)
        .index.isin(people.index[: len(true) // 20])
        .mean(),
        "r": people["separation"].corr(true["separation"]),
        "plain r": plain["separation"].corr(true["separation"]),
        "gain": 100 * (people["gain_estimate"].mean() - true["gain"].mean()),
        "gain r": people["gain_estimate"].corr(true["gain"]),
    }


def images_as_people(data, folder):
    """A census names each person's most exposed record. Here every image is to be compared."""
    dataset = read_census(CensusConfig(data=data), Progress(quiet=True)).prepared.dataset
    np.savez(
        path := Path(folder, "images.npz"), images=dataset.features[:, 0], labels=dataset.labels
    )
    return path


def tables(arguments, folder):
    """Yield the name and the options of each table and learner."""
    networks = {"Adult": {"data": "adult"}}
    if arguments.bank:
        networks["Bank"] = {"data": arguments.bank, "label": "y"}
    if arguments.femnist:
        images = images_as_people(arguments.femnist, folder)
        networks["FEMNIST"] = {"data": images, "learner": "small-fc", "epochs": 10}
    for rows in ROWS:
        shared = {"train_size": rows, "seed": arguments.seed, "device": "cpu", "unit": "record"}
        for (name, options), sigma in itertools.product(networks.items(), SIGMAS):
            yield f"{name}, σ = {sigma} | {rows:,}", options | shared | {"sigma": sigma}
        forest = {"data": "adult", "learner": RandomForestClassifier(30)}
        yield f"Adult, forest | {rows:,}", forest | shared


def truth(arguments):
    """The estimates from the scores alone, which every learner gets."""
    print(
        "| Data | Rows | Models | Mean | Top 100 | Exposed | Counted | Interval holds "
        "| Exposed covered | r | Plain r | Mean gain, error in points | Gain, r |"
    )
    with TemporaryDirectory() as folder, patch(STORED_INSIDES, return_value=None):
        for title, options in tables(arguments, folder):
            config = CensusConfig.parse(options | {"confirm": 0})
            census = read_census(config, Progress(quiet=True))
            with open_runner(arguments.store, config, Progress(quiet=True)) as runner:
                many = replace(census, models=TRUTH_MODELS, purpose="truth")
                true = plain_difference(many, runner)
                for models, count in RUNS.items():
                    runs = pd.DataFrame(
                        judged(replace(census, models=models, purpose=f"run {run}"), runner, true)
                        for run in range(count)
                    )
                    mean = runs.mean()
                    print(
                        f"| {title} | {models} | {mean['mean']:.2f} | {mean['top 100']:.2f} "
                        f"| {(true['separation'] > EXPOSED).sum():,} | {mean['count']:,.0f} "
                        f"| {runs['holds'].sum()}/{count} | {mean['covered']:.0%} "
                        f"| {mean['r']:.3f} | {mean['plain r']:.3f} "
                        f"| {mean['gain']:+.2f} | {mean['gain r']:.3f} |",
                        flush=True,
                    )


def few_settings(arguments, folder):
    """Yield the name, the options and the truth's models of each learner that can be watched."""
    data = {"Adult": {"data": "adult"}}
    if arguments.bank:
        data["Bank"] = {"data": arguments.bank, "label": "y"}
    networks = {name: own | {"learner": "small-fc"} for name, own in data.items()}
    if arguments.femnist:
        images = {"data": images_as_people(arguments.femnist, folder), "epochs": 10}
        networks["FEMNIST"] = images | {"learner": "small-fc"}
    for sigma, (name, options) in itertools.product(SIGMAS, networks.items()):
        yield f"{name}, σ = {sigma}", options | {"sigma": sigma}, 800
    if arguments.femnist:
        small = {"channels": 8, "units": 32, "batch_size": 128, "learning_rate": 0.01}
        convnet = {"learner": "convnet", "settings": small, "sigma": 0.1, "train_size": 2000}
        yield "FEMNIST, convnet, σ = 0.1", images | convnet, 400
    for name, options in data.items():
        yield f"{name}, dp-gbm, ε = 10", options | {"learner": "dp-gbm", "epsilon": 10}, 800


def trainings(census, config):
    """Return the CPU time of a screening by 4 models, over that of one training on all rows."""
    data, [setting], ratios = census.data.training, census.settings, []
    with (
        TemporaryDirectory() as new,
        open_runner(Path(new), config, Progress(quiet=True)) as runner,
    ):
        for run in range(4):  # The first warms up.
            start = time.process_time()
            setting.learner.fit(data, np.ones((1, len(data.records)), bool), [run], "cpu")
            between = time.process_time()
            screen(replace(census, models=4, purpose=f"timed {run}"), runner)
            ratios.append((time.process_time() - between) / (between - start))
    return np.median(ratios[1:])


def few(arguments):
    """Censuses with the insides, beside the black-box estimates from the same models."""
    print(
        "| Setting | Exposed | Models | r | Top 1% in the top 5% | Gain, r | Counted "
        "| Within 25% | Interval holds | Exposed covered | Trainings |"
    )
    shared = {"train_size": 4000, "seed": arguments.seed, "device": "cpu", "unit": "record"}
    with TemporaryDirectory() as folder, threadpool_limits(1):
        for title, options, models in few_settings(arguments, folder):
            if arguments.only not in title:
                continue
            config = CensusConfig.parse(shared | options | {"confirm": 0, "workers": 1})
            census = read_census(config, Progress(quiet=True))
            cost = trainings(census, config)
            with open_runner(arguments.store, config, Progress(quiet=True)) as runner:
                true = plain_difference(replace(census, models=models, purpose="truth"), runner)
                exposed = (true["separation"] > EXPOSED).sum()
                for size, is_watched, count in FEW_RUNS:
                    blind = (
                        nullcontext() if is_watched else patch(STORED_INSIDES, return_value=None)
                    )
                    with blind:
                        runs = pd.DataFrame(
                            judged(replace(census, models=size, purpose=f"run {run}"), runner, true)
                            for run in range(count * models // 800)
                        )
                    mean, close = runs.mean(), (runs["count"] - exposed).abs() <= exposed / 4
                    print(
                        f"| {title} | {exposed} | {size}{'' if is_watched else ', black box'} "
                        f"| {mean['r']:.3f} | {mean['found']:.0%} | {mean['gain r']:.3f} "
                        f"| {mean['count']:.0f} ± {runs['count'].std():.0f} "
                        f"| {close.sum()}/{len(runs)} | {runs['holds'].sum()}/{len(runs)} "
                        f"| {mean['covered']:.0%} "
                        f"| {f'{cost:.1f}' if is_watched and size == 4 else ''} |",
                        flush=True,
                    )


def adult(_):
    """In one process, so that its CPU time is all there is. The first call warms it up."""
    options = {"sigma": 0.1, "workers": 1, "device": "cpu", "progress": False}
    fairgain.run_census("adult", train_size=500, confirm=0, **options)
    start = time.process_time()
    with TemporaryDirectory() as folder:
        fairgain.run_census("adult", confirm=0, out=folder, track=False, **options)
    census = time.process_time() - start
    with TemporaryDirectory() as folder:
        fairgain.run_audit(
            "adult", train_size="all", select="random", games=20, out=folder, track=False, **options
        )
        [shard] = Path(folder, "shards").glob("*/*.npz")
        model = np.load(shard)["seconds"].mean()
    print(f"Census: {census:.1f} CPU s. A shadow model: {model:.2f} s. Ratio: {census / model:.1f}")


def scale(arguments):
    """One epoch: memory and analysis do not depend on their number."""
    rng, peaks = np.random.default_rng(0), {}
    frame = pd.DataFrame(rng.normal(size=(arguments.size, 24)).round(3)).add_prefix("x")
    for column in range(6):
        frame[f"c{column}"] = rng.choice(
            list("abcde"), len(frame), p=[0.5, 0.3, 0.15, 0.049, 0.001]
        )
    frame["y"] = frame["x0"] + frame["x1"] * frame["x2"] + rng.normal(size=len(frame)) > 0

    def watch():
        while True:
            for child in psutil.Process().children():
                with suppress(psutil.Error):
                    peaks[child.pid] = max(peaks.get(child.pid, 0), child.memory_info().rss)
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    options = {"label": "y", "sigma": 0.1, "epochs": 1, "confirm": 0, "workers": 2, "track": False}
    with TemporaryDirectory() as folder:
        fairgain.run_census(frame, out=folder, **options)
        start = time.process_time()
        fairgain.run_census(frame, out=folder, progress=False, **options)
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        seconds, page = time.process_time() - start, Path(folder, "report.html").stat().st_size
    print(
        f"{len(frame):,} rows: {max(peaks.values()) / 1e9:.2f} GB in a worker, "
        f"{own / 1e9:.2f} GB in the main process; "
        f"{seconds:.0f} CPU s for all but the training; a page of {page / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for run in (truth, few):
        (part := parts.add_parser(run.__name__)).set_defaults(run=run)
        part.add_argument("--bank")
        part.add_argument("--femnist")
        part.add_argument("--seed", type=int, default=1)
        part.add_argument("--store", type=Path, default=Path("results/census-truth"))
    part.add_argument("--only", default="", help="Settings whose name holds this text.")
    parts.add_parser("adult").set_defaults(run=adult)
    (part := parts.add_parser("scale")).set_defaults(run=scale)
    part.add_argument("size", type=int)
    arguments = parser.parse_args()
    arguments.run(arguments)
