"""A real worker's peak memory for each of the paper's networks, on random data of the real size.

    python benchmarks/memory.py [NETWORK ...]

The worker holds the whole data set, and trains and scores as `fairgain audit --plan` does.
"""

import sys
from contextlib import closing

import numpy as np

from fairgain.data.dataset import Records
from fairgain.data.schema import Schema
from fairgain.game.designs import MultiSample
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner
from fairgain.shards.compute import ComputeConfig
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.local import LocalWorkers
from fairgain.shards.rehearsal import rehearse

# Rows, record shape, classes and networks.
DATA = {
    "Adult": (39_073, (108,), 2, ["fc"]),
    "FEMNIST": (59_556, (1, 28, 28), 10, ["convnet", "resnet18"]),
    "CelebA": (46_116, (3, 64, 64), 2, ["convnet", "resnet18"]),
}


def random_data(rows, shape, classes):
    rng = np.random.default_rng(0)
    images = len(shape) == 3

    def records(count):
        features = rng.integers(256, size=(count, *shape), dtype=np.uint8)
        return Records(
            features if images else features / np.float32(255), rng.integers(classes, size=count)
        )

    schema = Schema(mean=[128] * shape[0], deviation=[74] * shape[0]) if images else Schema()
    # The models that choose the users hold the most: the candidates as well as the test rows.
    return JobData(
        TrainingSet(records(rows), rows, classes, schema), records(10_000), records(10_000)
    )


def main():
    for name, (*size, networks) in DATA.items():
        data = random_data(*size)
        for network in (each for each in networks if each in (sys.argv[1:] or networks)):
            recipe = Recipe(make_learner(network, {}), MultiSample(), "select", 0, "cpu")
            with closing(LocalWorkers(ComputeConfig(device="cpu", workers=2))) as workers:
                [(_, found)] = workers.run(rehearse, [(Job(data, recipe, 1), 0)])
            hours = found.shard_seconds / 3600
            print(
                f"{network} on {name}: {found.peak_bytes / 1e9:.2f} GB, {hours:.2f} h a model",
                flush=True,
            )


if __name__ == "__main__":
    main()
