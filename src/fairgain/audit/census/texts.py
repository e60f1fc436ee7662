"""What a language model learns of each text. Arrays of tokens have the shape (texts, tokens)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK, contrast, contrast_apart
from fairgain.audit.census.estimates import Known, Separations
from fairgain.audit.census.fit import Answers

_OF_LANGUAGE = 1.25
"""Nats for each byte. Ordinary language has fewer, and random digits have 2.3."""
_MOST_OF_A_TOKEN = 8
"""Nats. One rare word is no secret, however much it surprises."""
_FEWEST_TO_COMPLETE = 4


def unguessable(surprise: Floats, sizes: NDArray[np.int64]) -> Floats:
    """Return how many bits each text's densest stretch holds beyond what language would.

    `surprise` is in nats, under the models without that text. `sizes` are the tokens' bytes, and 0
    where there is no text.
    """
    surprise = np.where(sizes > 0, np.minimum(surprise, _MOST_OF_A_TOKEN), 0)
    # A model may know the texts' language badly.
    excess = surprise - max(_OF_LANGUAGE, surprise.sum() / max(sizes.sum(), 1)) * sizes
    totals = np.pad(excess, ((0, 0), (1, 0))).cumsum(axis=1)
    return (totals - np.minimum.accumulate(totals, axis=1)).max(axis=1) / np.log(2)


def completes(hits: NDArray[np.float32], sizes: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Return whether the likeliest token, taken again and again, gives each text's second half."""
    count = (sizes > 0).sum(axis=1, keepdims=True)
    second_half = (sizes > 0) & ((sizes > 0).cumsum(axis=1) > count // 2)
    return (hits > 0).all(axis=1, where=second_half) & (count[:, 0] >= _FEWEST_TO_COMPLETE)


@dataclass(frozen=True)
class TokenAnswers(Answers):
    """The share of each text's tokens that the model predicts. Its `margins` are in shares too."""

    @classmethod
    def of_shares(
        cls, shares: NDArray[np.float32], member: NDArray[np.bool_], known: Known, *, apart: bool
    ) -> "TokenAnswers":
        """Move each text's own gain towards that of similar texts, as far as it is noise."""
        found = (contrast_apart if apart else contrast)(shares, member)
        if known.insides:
            known = known.with_traits(known.insides.traits())
        expected = known.smoothed(found.shift)
        noise, total = found.shift_variance.mean(), np.mean((found.shift - expected) ** 2)
        trust = max(1 - noise / (total + 1e-12), 0)
        gain = expected + trust * (found.shift - expected)
        doubt = np.full(len(gain), max(trust * noise, noise / 10) ** 0.5)
        outside = shares.mean(axis=0, where=~member, dtype=np.float64)
        margins = Separations(gain, doubt, doubt, outside, np.ones(len(gain)), len(shares) // BLOCK)
        return cls(margins, outside, gain)

    def gain_at(self, separation: Floats) -> Floats:
        return self.gain + separation - self.margins.estimate
