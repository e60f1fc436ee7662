"""Every option of `fairgain decide`."""

from typing import Annotated, get_args

from pydantic import AfterValidator, Field

from fairgain.config import Config, Several
from fairgain.data.config import TableOptions
from fairgain.decisions.allotment import Method
from fairgain.privacy.counts import CountRelease, NoiseKind, release_counts


def _distinct(values: tuple[object, ...]) -> tuple[object, ...]:
    if not values:
        raise ValueError("needs at least one value")
    return tuple(dict.fromkeys(values))


_Epsilon = Annotated[float, Field(ge=1e-6, le=1e4)]


class DecisionConfig(Config):
    id: str | None = None
    epsilon: Annotated[Several[_Epsilon], AfterValidator(_distinct)]
    noise: NoiseKind = "laplace"
    delta: float = Field(1e-5, ge=1e-30, lt=1)
    counts_per_person: int | None = Field(None, ge=1, le=1_000_000)
    """The most counts that one person is in. By default, one in each column that is read."""
    draws: int = Field(10_000, ge=20)
    confidence: float = Field(0.95, gt=0, lt=1)
    seed: int = Field(0, ge=0)
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    header: int | str | None = None
    sheet: str | None = None

    @property
    def pairs(self) -> int:
        return -(-self.draws // 2)

    @property
    def form(self) -> TableOptions:
        given = self.model_dump(include=set(TableOptions.model_fields), exclude_none=True)
        return TableOptions.parse(given)

    def releases(self, columns: int) -> list[CountRelease]:
        per_person = self.counts_per_person or columns
        return [release_counts(self.noise, each, self.delta, per_person) for each in self.epsilon]


class AllotConfig(DecisionConfig):
    count: str
    weight: str | None = None
    method: Annotated[Several[Method], AfterValidator(_distinct)] = get_args(Method)
    budget: float | None = Field(None, gt=0, le=1e30)


class ThresholdConfig(DecisionConfig):
    rule: str
