"""The constants of DP federated averaging, and its ε for one user added or removed."""

from dataclasses import dataclass

from fairgain.privacy.dpsgd import guarantee_sampled
from fairgain.privacy.guarantee import Accountant, Guarantee, solve_level


@dataclass(frozen=True)
class Rounds:
    """Each of `count` rounds takes each user with probability `cohort / users`."""

    users: int
    cohort: int
    count: int

    @property
    def rate(self) -> float:
        return self.cohort / self.users


def guarantee_federated(
    rounds: Rounds, sigma: float, delta: float, accountant: Accountant = "pld"
) -> Guarantee:
    """To the accountant, a round is a step of DP-SGD whose records are users."""
    method = (
        f"DP federated averaging, σ = {sigma:g}, Poisson rate {rounds.cohort:,}/{rounds.users:,}, "
        f"{rounds.count:,} rounds"
    )
    return guarantee_sampled(method, sigma, rounds.rate, rounds.count, delta, 1, accountant)


def sigma_federated(rounds: Rounds, epsilon: float, delta: float, accountant: Accountant) -> float:
    """The least noise multiplier that keeps to `epsilon`."""

    def epsilon_at(sigma: float) -> float:
        return guarantee_federated(rounds, sigma, delta, accountant).epsilon

    return solve_level(epsilon_at, epsilon, strongest=1e4, weakest=0.01)


def scope_federated(guarantee: Guarantee, *, public_words: bool) -> str:
    words = (
        "It holds if the word list was made without these users' text."
        if public_words
        else "The model's vocabulary was taken from the users' text without noise and is NOT "
        "covered: it can give away a user's words."
    )
    return (
        "The weights of one model after every round, per user added or removed with all their "
        f"text, at δ = {guarantee.delta:g} ({guarantee.method}), if the noise and the sampling are "
        f"secret; this simulation seeds both. {words} Not covered either: the number of users, "
        "the updates that the server sees, the choice of settings and this study's own outputs."
    )
