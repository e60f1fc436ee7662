"""What an attacker sees of a model's answer under each defense.

Defenses change the confidences and never the predicted class. Each maps logits of shape
(games, users, classes) and labels of shape (users,) to the log-odds of the confidence in the
true class. Unlike the loss, they keep confident predictions apart.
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


_KINDS: dict[str, tuple[str, Callable[[Logits, Labels, float], Score]]] = {
    "top": (r"[1-9]\d*", _top),
    "round": (r"\d+", _round),
    "temp": (r"(?=.*[1-9])\d+(\.\d+)?", log_odds),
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
                return cls(kind, float(text.removeprefix(kind)))
        raise InputError(
            f"defense {name!r} not found; use none, topK (K ≥ 1), roundD (D ≥ 0) or tempT (T > 0), "
            "such as top1, round2 or temp5"
        )

    @property
    def name(self) -> str:
        if self.kind == "none":
            return self.kind
        return self.kind + np.format_float_positional(self.amount, trim="-")

    def obstacle(self, classes: int) -> str | None:
        """Why this defense hides nothing with that many classes, if so."""
        if classes == 1 and self.kind != "none":
            return f"defense {self.name!r} acts on the chances of classes, which a regression lacks"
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


def margin(logits: Logits, labels: Labels) -> Score:
    """The true class's logit less the best other's: positive where the model is right."""
    lead = _lead_over_truth(logits, labels)
    lead[:, np.arange(len(labels)), labels] = -np.inf
    return -lead.max(axis=2)
