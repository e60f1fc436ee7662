"""A saved model's guarantee, as an attacker's odds."""

import math
import re
from dataclasses import dataclass

from fairgain.privacy.guarantee import GIVEN_WEIGHTS, Guarantee
from fairgain.release.saved import About

# Every format of model.json has this sentence, and no other record of δ or of what is left out.
_SCOPE = re.compile(
    r"This model, per (?:record|person \(up to (?P<rows>[\d,]+) rows\)) added or removed, "
    r"at δ = (?P<delta>\d+(?:\.\d+)?(?:e-\d+)?) \(.*\)\. "
    r"Not covered: (?P<uncovered>[^.]+)\.(?P<condition>.*)"
)
_RAW_VALUES = "category lists"
"""Each release has named these if, and only if, it read a model's values without noise."""
_LARGEST_USEFUL_EPSILON = math.log(1e6)
_NO_LIMIT = 0.99


@dataclass(frozen=True)
class Odds:
    """Upper bounds for any attacker, who may know everyone else's rows."""

    advantage: float
    found: float
    """The share of the members that it finds while it accuses at most 1% of the others."""
    factor: float | None
    """e^ε, or None if that is too large to limit anything."""

    @property
    def right(self) -> float:
        """How often an even guess is right: (TPR + 1 − FPR) / 2, where TPR − FPR ≤ advantage."""
        return (1 + self.advantage) / 2

    @property
    def is_void(self) -> bool:
        return self.advantage > _NO_LIMIT


@dataclass(frozen=True)
class Claim:
    epsilon: float
    delta: float
    of_people: bool
    rows: int
    """The most that one person has."""
    uncovered: str
    condition: str
    odds: Odds | None
    """None for a rebalanced model, whose ε holds only given its weights."""

    @property
    def has_raw_values(self) -> bool:
        return _RAW_VALUES in self.uncovered


def read_claim(about: About) -> Claim | None:
    """Return what the model claims, or None if no release of fairgain has worded its scope so."""
    if not (scope := _SCOPE.fullmatch(about.epsilon_scope)):
        return None
    delta, rows = float(scope["delta"]), int((scope["rows"] or "1").replace(",", ""))
    epsilon, odds = about.epsilon_upper, None
    if epsilon is None:
        epsilon = about.epsilon_given_weights or 0
    elif GIVEN_WEIGHTS not in scope["condition"]:  # Formats 1 and 2 say it nowhere else.
        odds = _odds(about, Guarantee(epsilon, delta, ""))
    return Claim(
        epsilon=epsilon,
        delta=delta,
        of_people=rows > 1 or about.epsilon_unit == "person",
        rows=rows,
        uncovered=scope["uncovered"],
        condition=scope["condition"].replace(GIVEN_WEIGHTS, "").strip(),
        odds=odds,
    )


def _odds(about: About, plain: Guarantee) -> Odds:
    """Return the stored bounds. The first release stored none, and gets what (ε, δ) implies."""
    advantage, found = about.advantage_upper, about.tpr_at_1pct_upper
    return Odds(
        advantage=plain.advantage if advantage is None else advantage,
        found=plain.true_positive_rate if found is None else found,
        factor=math.exp(plain.epsilon) if plain.epsilon < _LARGEST_USEFUL_EPSILON else None,
    )
