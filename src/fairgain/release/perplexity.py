"""A language model's perplexity beside the pretrained model's, from noisy sums over texts."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgain.arrays import Floats
from fairgain.privacy.figures import CONFIDENCE, Estimate
from fairgain.privacy.histograms import Noise
from fairgain.release.quality import Figures, Verdict

_MOST_LOSS, _MOST_CHANGE = 12, 3
"""In nats a token: the bounds on a text's pretrained loss, and on what the adapters add to it."""
_WORTH_HAVING = 0.95
"""A model is called no better only if its ratio of perplexities is clearly above this."""
_CANDIDATES = np.linspace(-1, 1, 20_001)


def perplexities(
    adapted: Floats, pretrained: Floats, parts: NDArray[np.int64], count: int, noise: Noise
) -> list[Figures]:
    """Return the figures of each of `count` parts, from each text's two losses and its part.

    A text in part −1 is left out. Texts differ far more than the two models do on one text, so the
    paired change is released, and the adapted model's perplexity follows from it.
    """
    of_texts, of_losses, of_changes = noise.split([0.15, 0.35, 0.5])
    listed, half = parts >= 0, _MOST_LOSS / 2
    parts, adapted, pretrained = parts[listed], adapted[listed], pretrained[listed]
    texts = of_texts.added_to(np.bincount(parts, minlength=count))
    losses = _means(pretrained / half - 1, parts, texts, of_texts.deviation, of_losses)
    changes = _means(
        (adapted - pretrained) / _MOST_CHANGE, parts, texts, of_texts.deviation, of_changes
    )
    return [
        _figures(float(rows), half * (loss + 1), _MOST_CHANGE * change)
        for rows, loss, change in zip(texts, losses, changes, strict=True)
    ]


def verdict_on(figures: Figures) -> Verdict:
    ratio = figures.estimates["perplexity_ratio"]
    if ratio.high < 1:
        return "better than pretrained"
    return "too few rows" if ratio.low < _WORTH_HAVING else "no better than pretrained"


def _figures(rows: float, loss: Floats, change: Floats) -> Figures:
    """Adding the ends of two intervals allows for any correlation between their errors."""
    in_nats = {
        "perplexity": (loss + change).clip(min=0),
        "pretrained_perplexity": loss,
        "perplexity_ratio": change,
    }
    estimates = {}
    for name, (value, low, high) in in_nats.items():
        known = math.exp(value) if rows >= 1 else None
        estimates[name] = Estimate(known, math.exp(low), math.exp(high))
    return Figures(rows, estimates)


def _means(
    values: Floats, parts: NDArray[np.int64], counts: Floats, count_deviation: float, noise: Noise
) -> list[Floats]:
    """Return each part's mean of the values cut to ±1, with the two ends of its interval.

    The interval holds every mean at which the sum of the values' distances from it could be 0
    (Fieller 1954). A person's texts are taken to be alike, which widens it.
    """
    values = np.nan_to_num(values, nan=1).clip(-1, 1)
    of_sums, of_squares = noise.split([0.85, 0.15])
    sums = of_sums.added_to(np.bincount(parts, values, len(counts)))
    squares = of_squares.added_to(np.bincount(parts, values**2, len(counts)))
    from_noise = of_sums.deviation**2 + (_CANDIDATES * count_deviation) ** 2
    found = []
    for count, total, square in zip(counts, sums, squares, strict=True):
        spread = square - 2 * _CANDIDATES * total + _CANDIDATES**2 * count
        # The spread has noise itself, so it is taken a deviation higher.
        from_sample = noise.rows * (spread.clip(min=0) + of_squares.deviation)
        reach = ndtri((1 + CONFIDENCE) / 2) * np.sqrt(from_noise + from_sample)
        possible = _CANDIDATES[np.abs(total - _CANDIDATES * count) <= reach]
        if count < 1 or not len(possible):
            possible = _CANDIDATES
        mean = np.clip(total / max(count, 1), -1, 1)
        found.append(np.array([mean, min(possible[0], mean), max(possible[-1], mean)]))
    return found
