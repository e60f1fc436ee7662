"""A claimed upper bound on ε, which never travels without its scope."""

from collections.abc import Callable
from dataclasses import dataclass

from fairgain.errors import InputError

_NOT_COVERED = (
    "feature scaling, category lists, the choice of hyperparameters and this audit's own outputs"
)


@dataclass(frozen=True)
class Guarantee:
    """(ε, δ)-DP of one trained model, under adding or removing one record."""

    epsilon: float
    delta: float
    method: str

    def scope(self, train_size: int) -> str:
        return (
            f"One model trained on {train_size:,} rows, per record added or removed, at "
            f"δ = {self.delta:g} ({self.method}). Not covered: {_NOT_COVERED}."
        )


def solve_level(
    epsilon_at: Callable[[float], float], target: float, *, strongest: float, weakest: float
) -> float:
    """The weakest protection level whose ε is at most `target`, to five significant digits.

    `epsilon_at` must be monotone between the two positive levels, in either direction.
    """
    if not epsilon_at(strongest) <= target <= epsilon_at(weakest):
        raise InputError(
            f"epsilon {target:g} is out of reach; this training gives between "
            f"{epsilon_at(strongest):.3g} and {epsilon_at(weakest):.3g}"
        )
    while (middle := float(f"{(strongest * weakest) ** 0.5:.5g}")) not in (strongest, weakest):
        if epsilon_at(middle) <= target:
            strongest = middle
        else:
            weakest = middle
    return strongest
