"""Every option of the federated study."""

import os
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from fairgain.audit.config import Accounting
from fairgain.config import EMPTY, Several
from fairgain.data.config import TextOptions
from fairgain.learners.federated.settings import FederatedSettings, Magnitude
from fairgain.options import Flag
from fairgain.studies.options import Tracked

WORDS_FROM_DATA = 1000


class FederatedConfig(Tracked, TextOptions, FederatedSettings, Accounting):
    """Measure whose next words a model stops predicting under user-level privacy."""

    name = "federated"
    data_help = "A table of text by user, or LEAF JSON."
    panel = "Vocabulary and noise"

    word_list: Annotated[str | os.PathLike[str], Flag("FILE"), AfterValidator(os.fspath)] | None = (
        None
    )
    """Public words, one to a line. Without it, the vocabulary is outside ε."""
    words: int | None = Field(default=None, ge=2)
    """The most words that the model knows; by default, the whole list, or else 1,000."""
    sigma: Several[Magnitude] = EMPTY
    """The noise multiplier; by default, 1."""
    epsilon: Several[PositiveFloat] = EMPTY
    """Solve for the noise that guarantees this."""

    @model_validator(mode="after")
    def _one_way_to_the_noise(self) -> Self:
        if self.sigma and self.epsilon:
            raise ValueError("give sigma or epsilon, not both")
        return self
