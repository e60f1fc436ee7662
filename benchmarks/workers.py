"""How much faster two workers are than one, beside what the machine gives a bare matrix product.

    python benchmarks/workers.py

One and two workers take turns, so that a busy spell slows both. Start-up is left out.
"""

import time
from contextlib import closing

import numpy as np

from fairgain.data.config import DataConfig
from fairgain.data.sources import load_dataset
from fairgain.game.designs import MultiSample
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.job import Job, JobData, Recipe, train_shard
from fairgain.shards.local import LocalWorkers

ROUNDS = 9


def products(*_):
    square = np.ones((512, 512), dtype=np.float32)
    return sum((square @ square)[0, 0] for _ in range(200))


def main():
    adult = load_dataset(DataConfig(source="adult"))
    training, reference, test = map(adult.records, np.split(np.arange(12_600), [2100, 2600]))
    data = JobData(TrainingSet(training, 2000, 2, adult.schema), reference, test)
    job = Job(data, Recipe(make_learner("small-fc", {}), MultiSample(), "audit", 0, "cpu"), 1)
    with closing(LocalWorkers(ComputeConfig(device="cpu", workers=2))) as workers:

        def rate(work, count):
            start = time.perf_counter()
            list(workers.run(work, [(job, shard) for shard in range(count)]))
            return count / (time.perf_counter() - start)

        rate(train_shard, 2)
        works = {"small-fc shards": train_shard, "matrix products": products}
        ratios = [[rate(w, 2) / rate(w, 1) for w in works.values()] for _ in range(ROUNDS)]
    for name, own in zip(works, np.transpose(ratios), strict=True):
        print(f"{name}: {np.median(own):.2f}× (rounds from {own.min():.2f} to {own.max():.2f})")


if __name__ == "__main__":
    main()
