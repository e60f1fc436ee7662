"""Every read of the data behind a model for use. Its claim and its scope come from here alone.

The reads come in this order, and docs/privacy.md has the argument:

1. Pure releases, on which the noise of all that follows may depend. Their ε add.
2. Gaussian releases from everyone's rows.
3. Either the training or the measuring. A person's rows take part in only one of the two.
"""

import secrets
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairgain.privacy.composition import after_gaussian
from fairgain.privacy.gaussian import guarantee_gaussian, mu_at_advantage, mu_at_epsilon
from fairgain.privacy.guarantee import Guarantee
from fairgain.privacy.histograms import Noise
from fairgain.privacy.mechanisms import private_cap

Stage = Literal["sizing", "reading", "training", "measuring", "uncovered"]
_ORDER: tuple[Stage, ...] = ("sizing", "reading", "training", "measuring")


def secret_generator() -> np.random.Generator:
    return np.random.default_rng(secrets.randbits(256))


@dataclass(frozen=True)
class Entry:
    stage: Stage
    purpose: str
    mechanism: str
    epsilon: float | None = None
    delta: float | None = None
    mu: float | None = None
    """Of Gaussian noise: a person's sensitivity over its deviation."""


@dataclass
class Ledger:
    """It draws the noise of each release that it enters, but for the learner's own."""

    delta: float
    rows: int = 1
    """The most rows that enter or leave together."""
    condition: str = ""
    """A sentence on what the claim takes as given."""
    entries: list[Entry] = field(default_factory=list)
    _training: Guarantee | None = None

    def uncovered(self, what: str) -> None:
        """Enter something that is read without noise, and so is taken to be public."""
        self.entries.append(Entry("uncovered", what, "none"))

    def cap(self, rows_of_people: NDArray[np.int64], epsilon: float) -> int:
        """Choose the most rows that a person may keep."""
        self._enter(Entry("sizing", "to cap a person's rows", "exponential mechanism", epsilon))
        self.rows = private_cap(rows_of_people, epsilon, secret_generator())
        return self.rows

    def count(self, rows: int, epsilon: float, rng: np.random.Generator | None = None) -> int:
        """Release the number of rows."""
        self._enter(Entry("sizing", "to count the rows", "Laplace noise", epsilon))
        return round((rng or secret_generator()).laplace(rows, self.rows / epsilon))

    def read(self, purpose: str, mu: float, failure: float = 0) -> Noise:
        """Return the noise for a release from everyone's rows. `failure` pays for a threshold."""
        mechanism = "Gaussian noise and a threshold" if failure else "Gaussian noise"
        self._enter(Entry("reading", purpose, mechanism, delta=failure, mu=mu))
        return Noise(mu, self.rows, secret_generator(), failure)

    def train(self, claim: Guarantee) -> None:
        """Enter the training, by the learner's own claim at `training_delta`."""
        if claim.rows != self.rows or claim.delta > self.training_delta or self._training:
            raise ValueError("a ledger takes one training, for its own unit and within its δ")
        self._enter(Entry("training", "to train", claim.method, claim.epsilon, claim.delta))
        self._training = claim

    def measure(self) -> Noise:
        """Return the noise for those who did not train: all that the training's claim allows."""
        if self._training is None or self._of("measuring"):
            raise ValueError("a model is measured once, after its training")
        claim = self._after_reading(self._training)
        whole = min(
            mu_at_epsilon(claim.epsilon, self._gaussian_delta), mu_at_advantage(claim.advantage)
        )
        mu = max(whole**2 * (1 - 1e-6) - self._mu_read**2, 1e-18) ** 0.5
        self._enter(Entry("measuring", "to measure the model", "Gaussian noise", mu=mu))
        return Noise(mu, self.rows, secret_generator())

    @property
    def sizing_epsilon(self) -> float:
        return sum(each.epsilon or 0 for each in self._of("sizing"))

    @property
    def training_delta(self) -> float:
        """The δ at which the learner states its claim."""
        return self._gaussian_delta / 2 if self._of("reading") else self.delta

    def claim_with(self, training: Guarantee) -> Guarantee:
        """Return what the whole would guarantee with that training."""
        claim = self._after_reading(training)
        for entry in self._of("measuring"):
            claim = self._or_measured(claim, entry.mu or 0)
        if failure := self.delta - self._gaussian_delta:
            claim = replace(claim.plus(0, failure, ""), method=claim.method, delta=self.delta)
        for entry in reversed(self._of("sizing")):
            claim = claim.plus(entry.epsilon or 0, 0, entry.purpose)
        return claim

    @property
    def claim(self) -> Guarantee:
        if self._training is None:
            raise ValueError("no training is entered")
        return self.claim_with(self._training)

    @property
    def scope(self) -> str:
        outside = [each.purpose for each in self._of("uncovered")]
        return f"{self.claim.scope_of_release(outside)} {self.condition}".strip()

    def _after_reading(self, training: Guarantee) -> Guarantee:
        if not self._of("reading"):
            return training
        claim = after_gaussian(training, self._mu_read, self._gaussian_delta)
        purposes = ", ".join(each.purpose for each in self._of("reading"))
        noise = f"Gaussian noise of μ = {self._mu_read:.3g} to choose {purposes}"
        return replace(claim, method=f"{claim.method}, after {noise}")

    def _or_measured(self, trained: Guarantee, mu: float) -> Guarantee:
        """Each person's own coin sends them to one of the two, so the worse of them holds."""
        measured = guarantee_gaussian(float(np.hypot(mu, self._mu_read)), self._gaussian_delta)
        return replace(
            trained,
            epsilon=max(trained.epsilon, measured.epsilon),
            delta=max(trained.delta, measured.delta),
            method=f"{trained.method}, or μ = {mu:.3g} for those who measure it instead",
            profile=lambda at: max(trained.delta_at(at), measured.delta_at(at)),
        )

    @property
    def _mu_read(self) -> float:
        return sum((each.mu or 0) ** 2 for each in self._of("reading")) ** 0.5

    @property
    def _gaussian_delta(self) -> float:
        return self.delta - sum(each.delta or 0 for each in self._of("reading"))

    def _of(self, stage: Stage) -> list[Entry]:
        return [each for each in self.entries if each.stage == stage]

    def _enter(self, entry: Entry) -> None:
        if any(self._of(later) for later in _ORDER[_ORDER.index(entry.stage) + 1 :]):
            raise ValueError(f"the read {entry.purpose} comes too late for the ledger's argument")
        self.entries.append(entry)
