"""How many games catch each of three bugs in examples/opacus_loop.py.

python benchmarks/planted_bugs.py [--seed N]...
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle
import torch

import fairgain

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import opacus_loop as loop

cloudpickle.register_pickle_by_value(loop)
GAMES = (100, 200, 400, 800)
OPTIONS = {"canaries": 12, "users": 2, "select": "random", "train_size": 200}


def noise_divided_twice(*given):
    network, optimizer, batches = loop.make_private(*given)
    optimizer.noise_multiplier /= optimizer.expected_batch_size
    return network, optimizer, batches


def clipped_after_averaging(*given):
    """The mean gradient is clipped, and gets the noise that suits a mean of clipped ones."""
    network, optimizer, batches = loop.make_private(*given)

    def clip_and_accumulate():
        sums = [each.grad_sample.sum(dim=0) for each in optimizer.params]
        mean_norm = (
            torch.cat([each.flatten() for each in sums]).norm() / optimizer.expected_batch_size
        )
        for parameter, total in zip(optimizer.params, sums, strict=True):
            parameter.summed_grad = total * min(1, loop.CLIP / mean_norm)

    optimizer.clip_and_accumulate = clip_and_accumulate
    return network, optimizer, batches


def noise_from_a_fixed_seed(*given):
    network, optimizer, batches = loop.make_private(*given)
    optimizer.generator = torch.Generator().manual_seed(0)
    return network, optimizer, batches


def games_to_catch(make_private, seed):
    """The first size at which the audit fails, and the certified risk there."""
    fit = partial(loop.fit, make_private=make_private)
    learner = fairgain.Procedure(fit, epsilon=loop.EPSILON, delta=loop.DELTA)
    with TemporaryDirectory() as folder:
        for games in GAMES:
            result = fairgain.run_audit(
                "adult",
                learner=learner,
                games=games,
                seed=seed,
                out=folder,
                workers=1,
                track=False,
                progress=False,
                **OPTIONS,
            )
            if not result.passed:
                break
    risk = result.results["max_risk_overall"][0]
    return f"{'passes' if result.passed else 'caught by'} {games} ({risk:.2f})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, action="append")
    seeds = parser.parse_args().seed or [1, 2, 3]
    for each in (
        noise_divided_twice,
        clipped_after_averaging,
        noise_from_a_fixed_seed,
        loop.make_private,
    ):
        print(each.__name__, *(games_to_catch(each, seed) for seed in seeds), sep=" | ", flush=True)
