import numpy as np
import pytest

from fairgain.privacy.histograms import Noise
from fairgain.release.perplexity import perplexities, verdict_on


def measure(rng, people, change, mu=0.7, rows=1):
    """A person's texts are all alike, which is the worst case."""
    pretrained = rng.normal(5, 1.2, people).repeat(rows)
    adapted = pretrained + rng.normal(change, 0.4, people).repeat(rows)
    parts = np.zeros(people * rows, np.int64)
    return perplexities(adapted, pretrained, parts, 1, Noise(mu, rows, rng))[0]


@pytest.mark.parametrize(("people", "mu", "rows"), [(30, 0.7, 1), (300, 0.7, 4), (300, 30, 4)])
def test_the_intervals_hold(people, mu, rows):
    rng = np.random.default_rng(0)
    found = [measure(rng, people, -0.5, mu, rows).estimates for _ in range(200)]
    truth = {"perplexity": 4.5, "pretrained_perplexity": 5, "perplexity_ratio": -0.5}
    for name, nats in truth.items():
        assert np.mean([each[name].low < np.exp(nats) < each[name].high for each in found]) > 0.91


def test_with_little_noise_the_ratio_has_the_interval_of_a_paired_test():
    ratio = measure(np.random.default_rng(0), 2000, -0.1, mu=1e3).estimates["perplexity_ratio"]
    assert np.log(ratio.high / ratio.low) == pytest.approx(2 * 1.96 * 0.4 / 2000**0.5, rel=0.06)


@pytest.mark.parametrize(
    ("people", "change", "verdict"),
    [
        (500, -0.2, "better than pretrained"),
        (500, 0.1, "no better than pretrained"),
        (10, -0.2, "too few rows"),
        (0, 0, "too few rows"),
    ],
)
def test_the_verdict(people, change, verdict):
    assert verdict_on(measure(np.random.default_rng(0), people, change)) == verdict


@pytest.mark.parametrize("loss", [1e9, np.inf, np.nan])
def test_the_worst_text_spends_the_budget_and_no_more(loss, monkeypatch):
    moves = []

    def added_to(noise, sums):
        moves.extend(sums / noise.deviation)
        return np.asarray(sums, float)

    monkeypatch.setattr(Noise, "added_to", added_to)
    noise = Noise(0.7, 1, np.random.default_rng(0))
    perplexities(np.array([loss, 1]), np.array([50.0, 1]), np.array([1, -1]), 2, noise)
    assert np.linalg.norm(moves) == pytest.approx(0.7)
