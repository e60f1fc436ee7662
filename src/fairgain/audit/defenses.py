"""What an attacker sees of a model's answer under each defense.

Each maps logits of shape (games, users, classes) and labels of shape (users,) to the log-odds of
the confidence in the true class. Unlike the loss, those keep confident predictions apart. Only
`flip` changes the predicted class, so logits go through `served` first.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, logsumexp

from fairgain.errors import InputError

Logits = NDArray[np.floating]
Labels = NDArray[np.int64]
Score = NDArray[np.float64]


def log_odds(logits: Logits, labels: Labels, temperature: float = 1.0) -> Score:
    """log(p / (1 − p)) for the true class. The cross-entropy loss is log(1 + e^−this)."""
    lead = _lead_over_truth(logits, labels) / temperature
    lead[:, np.arange(len(labels)), labels] = -np.inf
    return -(lead.max(axis=2) if lead.shape[2] == 2 else logsumexp(lead, axis=2))


def _lead_over_truth(logits: Logits, labels: Labels) -> Score:
    return logits.astype(np.float64) - logits[:, np.arange(len(labels)), labels, None]


def _top(logits: Logits, labels: Labels, k: float) -> Score:
    shown = (_lead_over_truth(logits, labels) > 0).sum(axis=2) < k
    return np.where(shown, log_odds(logits, labels), -np.inf)


def _round(logits: Logits, labels: Labels, decimals: float) -> Score:
    # A float64 has no digits past the 324th, and NumPy overflows on its way there.
    return logit(np.round(expit(log_odds(logits, labels)), min(int(decimals), 300)))


def _label(logits: Logits, labels: Labels, _: float) -> Score:
    return np.where(logits.argmax(axis=2) == labels, np.inf, -np.inf)


_POSITIVE = r"(?=.*[1-9])\d+(\.\d+)?"
_MOST_FLIPPED = 50
_KINDS: dict[str, tuple[str, Callable[[Logits, Labels, float], Score]]] = {
    "top": (r"[1-9]\d*", _top),
    "round": (r"\d+", _round),
    "temp": (_POSITIVE, log_odds),
    "label": ("", _label),
    "flip": (_POSITIVE, _label),
}


@dataclass(frozen=True)
class Defense:
    kind: str = "none"
    amount: float = 0

    @classmethod
    def parse(cls, name: str) -> "Defense":
        text = name.strip().lower()
        if text == "none":
            return cls()
        for kind, (amount, _) in _KINDS.items():
            if text.startswith(kind) and re.fullmatch(amount, text.removeprefix(kind)):
                found = cls(kind, float(text.removeprefix(kind) or 0))
                if kind != "flip" or found.amount < _MOST_FLIPPED:
                    return found
        raise InputError(
            f"defense {name!r} not found; use none, topK (K ≥ 1), roundD (D ≥ 0), tempT (T > 0), "
            f"label or flipP (0 < P < {_MOST_FLIPPED}), such as top1, round2, temp5 or flip5"
        )

    @property
    def name(self) -> str:
        if self.kind in ("none", "label"):
            return self.kind
        return self.kind + np.format_float_positional(self.amount, trim="-")

    @property
    def answers(self) -> bool:
        """Whether it shows the class alone."""
        return self.kind in ("label", "flip")

    @property
    def flip_rate(self) -> float:
        return self.amount / 100 if self.kind == "flip" else 0.0

    def flipped(self, predicted: Labels, classes: int, coins: Score) -> Labels:
        """Where a uniform coin is below the rate, each of the other classes is as likely."""
        other = predicted + 1 + (coins / (self.flip_rate or 1) * (classes - 1)).astype(np.int64)
        return np.where(coins < self.flip_rate, other % classes, predicted)

    def served(self, logits: Logits, rng: np.random.Generator) -> Logits:
        """Logits whose largest is the answer. Each model has a key of its own, hence new coins."""
        if not self.flip_rate:
            return logits
        classes = logits.shape[-1]
        answers = self.flipped(logits.argmax(axis=-1), classes, rng.random(logits.shape[:-1]))
        return (answers[..., None] == np.arange(classes)).astype(np.float32)

    def chance_right(self, chance: Score, classes: int) -> Score:
        """That the served answer is right, from the chance that the model's is."""
        return chance * (1 - self.flip_rate) + (1 - chance) * self.flip_rate / max(classes - 1, 1)

    def nearest_step(self, score: Score) -> Score:
        """For `round`: the nearest log-odds at which the rounded confidence changes."""
        steps = 10.0 ** min(self.amount, 15)
        return logit((np.floor(expit(score) * steps).clip(max=steps - 1) + 0.5) / steps)

    def obstacle(self, classes: int) -> str | None:
        """Why this defense hides nothing with that many classes, if so."""
        if classes == 1 and self.kind != "none":
            return (
                f"defense {self.name!r} acts on the chances of classes, which only a classifier has"
            )
        if self.kind == "top" and classes <= self.amount + 1:
            return (
                f"defense {self.name!r} needs more than {self.amount + 1:.0f} classes to hide "
                f"anything, and the data has {classes}"
            )
        return None

    def score(self, logits: Logits, labels: Labels) -> Score:
        if self.kind == "none":
            return log_odds(logits, labels)
        return _KINDS[self.kind][1](logits, labels, self.amount)


def margin(logits: Logits, labels: Labels, place: int = 1) -> Score:
    """The true class's logit less the best other's: positive where the model is right. With
    `place`, less that of the other class in that place."""
    lead = _lead_over_truth(logits, labels)
    lead[:, np.arange(len(labels)), labels] = -np.inf
    return -(lead.max(axis=2) if place == 1 else np.sort(lead, axis=2)[:, :, -place])
