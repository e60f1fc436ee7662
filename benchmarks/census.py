"""How close a census comes to the truth, and what it costs.

    python benchmarks/census.py truth DATA [--label COL] [--learner forest|pixels] [--seed N]...
    python benchmarks/census.py adult
    python benchmarks/census.py scale ROWS

The truth is counted in 1,000 independent games, in which each row is in by its own coin. They
are kept in results/census-truth.
"""

import argparse
import resource
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from scipy.special import log_softmax, logsumexp
from sklearn.ensemble import RandomForestClassifier

import fairgain
from fairgain.commands.census.config import CensusConfig
from fairgain.commands.census.setup import read_census
from fairgain.progress import Progress
from fairgain.shards.design import Design
from fairgain.shards.job import Job, Recipe
from fairgain.shards.runner import open_runner

GAMES, ROWS = 1000, 4000
LEARNERS = {
    "small-fc": {"sigma": 0.1},
    "forest": {"learner": RandomForestClassifier(30)},
    "pixels": {"learner": "small-fc", "sigma": 0.1, "epochs": 10},
}


class Coins(Design):
    name = "coins"

    def members(self, model, users, rng):
        return rng.random(users) < 0.75


def counted(options, games):
    """Each row's separation and gain, by id. It shares no statistics with the census."""
    config = CensusConfig.parse(options)
    census = read_census(config, Progress(quiet=True))
    recipe = Recipe(census.subjects[0].learner, Coins(), "truth", config.seed, "cpu")
    job = Job(census.data, recipe, games)
    with open_runner(Path("results/census-truth"), config, Progress()) as runner:
        runner.complete([job], "truth")
        models = runner.store.load(job.stored)
    labels = census.data.training.records.labels
    logs, own = (
        log_softmax(models.scores.astype(float), axis=2),
        np.eye(models.scores.shape[2], dtype=bool)[labels],
    )
    odds = logs[:, own] - logsumexp(np.where(own, -np.inf, logs), axis=2)
    finite = odds[np.abs(odds) < 700]
    odds = odds.clip(finite.min() - 1, finite.max() + 1)
    right, sides = models.scores.argmax(axis=2) == labels, (models.member, ~models.member)
    deviation = np.sqrt(sum(odds.var(axis=0, where=side) for side in sides) / 2 + 1e-9)
    separation = np.subtract(*(odds.mean(axis=0, where=side) for side in sides)) / deviation
    gain = np.subtract(*(right.mean(axis=0, where=side) for side in sides))
    users = census.prepared.dataset.users[census.prepared.split.base]
    rows = pd.DataFrame({"separation": separation.clip(max=8), "gain": gain}, users)
    return rows.sort_values("separation", ascending=False)


def images_as_people(data, folder):
    """A census names each person's most exposed record. Here every image is to be compared."""
    dataset = read_census(CensusConfig(data=data), Progress(quiet=True)).prepared.dataset
    np.savez(
        path := Path(folder, "images.npz"), images=dataset.features[:, 0], labels=dataset.labels
    )
    return path


def truth(arguments):
    print("| Seed | Separation, r | Gain, r | Top 1% in top 5% | Covered | Top 1% covered |")
    with TemporaryDirectory() as folder:
        images = arguments.learner == "pixels"
        data = images_as_people(arguments.data, folder) if images else arguments.data
        for seed in arguments.seed or [1]:
            options = {"data": data, "train_size": arguments.rows, "seed": seed, "device": "cpu"}
            options |= LEARNERS[arguments.learner] | (
                {"label": arguments.label} if arguments.label else {}
            )
            true = counted(options, GAMES)
            people = fairgain.run_census(**options, confirm=0, progress=False).people
            found, top = people.set_index("user").loc[true.index], len(true) // 100
            covered = true["separation"].between(found["separation_low"], found["separation_high"])
            print(
                f"| {seed} | {found['separation'].corr(true['separation']):.3f} "
                f"| {found['gain_estimate'].corr(true['gain']):.3f} "
                f"| {(found['rank'][:top] <= 5 * top).mean():.1%} "
                f"| {covered.mean():.1%} | {covered[:top].mean():.1%} |",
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
    (part := parts.add_parser("truth")).set_defaults(run=truth)
    part.add_argument("data")
    part.add_argument("--label")
    part.add_argument("--learner", choices=LEARNERS, default="small-fc")
    part.add_argument("--rows", type=int, default=ROWS)
    part.add_argument("--seed", type=int, action="append")
    parts.add_parser("adult").set_defaults(run=adult)
    (part := parts.add_parser("scale")).set_defaults(run=scale)
    part.add_argument("size", type=int)
    arguments = parser.parse_args()
    arguments.run(arguments)
