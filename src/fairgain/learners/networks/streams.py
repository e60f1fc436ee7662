"""A shadow model's sources of randomness: initial weights, batches, noise, dropout, releases."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.privacy.dpsgd import Schedule

_SECRET_POOL = 512
_TWISTER = slice(3, 3 + 624)
"""Where the Mersenne Twister's words lie in the state of torch's CPU generator."""


@dataclass(frozen=True)
class Streams:
    weights: np.random.SeedSequence
    batches: np.random.Generator
    noise: np.random.SeedSequence
    layers: np.random.SeedSequence
    counts: np.random.Generator
    releases: np.random.SeedSequence

    @classmethod
    def from_seed(cls, seed: int) -> "Streams":
        # A sequence's state cycles through its pool. With the usual four words, each lane of the
        # fleet's noise would hold only 64 bits of a model's secret seed.
        sequence = np.random.SeedSequence(seed, pool_size=4 if seed < 2**64 else _SECRET_POOL)
        weights, batches, noise, layers, counts, releases = sequence.spawn(6)
        generator = np.random.default_rng
        return cls(weights, generator(batches), noise, layers, generator(counts), releases)

    def initial_network(self, build: Callable[[], nn.Module]) -> nn.Module:
        # Layers initialise themselves from torch's global generator, which is the caller's.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(_torch_seed(self.weights))
            return build()

    @contextmanager
    def layer_randomness(self, device: torch.device) -> Iterator[None]:
        """Seed what layers such as dropout draw from. Stacked models get disjoint draws of it."""
        gpus = [device.index or 0] if device.type == "cuda" else []
        with torch.random.fork_rng(devices=gpus):
            for generator in [
                torch.default_generator,
                *(torch.cuda.default_generators[i] for i in gpus),
            ]:
                generator.manual_seed(_torch_seed(self.layers))
            yield

    def noise_generator(self, device: torch.device) -> torch.Generator:
        generator = torch.Generator(device).manual_seed(_torch_seed(self.noise))
        if device.type == "cpu":
            # Of a seed it takes 32 bits, few enough to try them all. Its 624 words are set whole.
            state = generator.get_state()
            words = state.numpy().view(np.uint64)[_TWISTER]
            words[:] = self.noise.generate_state(len(words))
            generator.set_state(state)
        return generator

    def device_seed(self, purpose: str) -> int:
        """For draws of one purpose on a GPU."""
        key = (*self.noise.spawn_key, *purpose.encode())
        return _torch_seed(np.random.SeedSequence(self.noise.entropy, spawn_key=key))

    def epoch(
        self, schedule: Schedule, included: NDArray[np.bool_]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Poisson batches for one epoch, as (step, row) pairs in order.

        Every row is drawn, included or not, so that nobody's batches depend on who else is in.
        The gaps between successes of a coin are geometric, which saves tossing it for each row.
        """
        rows = len(included)
        tosses = schedule.steps_per_epoch * rows
        hits = np.array([-1])
        while hits[-1] < tosses:
            gaps = self.batches.geometric(schedule.rate, rows + 4 * int(rows**0.5))
            hits = np.concatenate([hits, hits[-1] + gaps.cumsum()])
        step, row = np.divmod(hits[1 : np.searchsorted(hits, tosses)], rows)
        kept = included[row]
        return step[kept], row[kept]


def _torch_seed(sequence: np.random.SeedSequence) -> int:
    return int(sequence.generate_state(1, np.uint64)[0])
