"""Every option of the federated study."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from fairgain.config import Several
from fairgain.data.text.corpus import TextOptions
from fairgain.learners.federated.settings import Magnitude, Training
from fairgain.privacy.federated import Rounds, sigma_federated

WORDS_FROM_DATA = 1000


class FederatedConfig(TextOptions, Training):
    word_list: str | None = None
    """A file of public words, one to a line. Without it, the vocabulary is outside ε."""
    words: int | None = Field(None, ge=2)
    """The most words that the model knows: by default a whole list, or WORDS_FROM_DATA."""
    sigma: Several[Magnitude] = ()
    epsilon: Several[PositiveFloat] = ()
    delta: float = Field(1e-5, gt=0, lt=1)
    confidence: float = Field(0.95, gt=0, lt=1)

    @model_validator(mode="after")
    def _one_way_to_the_noise(self) -> Self:
        if self.sigma and self.epsilon:
            raise ValueError("give sigma or epsilon, not both")
        return self

    def sigmas(self, rounds: Rounds) -> list[float]:
        solved = [sigma_federated(rounds, epsilon, self.delta) for epsilon in self.epsilon]
        return list(dict.fromkeys(solved or self.sigma or [1.0]))
