"""Every option of `fairgain decide`."""

from typing import Annotated, get_args

from pydantic import AfterValidator, Field

from fairgain.audit.config import Bounds
from fairgain.config import Several, as_tuple
from fairgain.data.config import NumberLayout
from fairgain.decisions import ShareRule
from fairgain.options import Column, Seeded
from fairgain.privacy.guarantee import NoiseKind
from fairgain.studies.options import Tracked


def _distinct(values: tuple[object, ...]) -> tuple[object, ...]:
    if not values:
        raise ValueError("needs at least one value")
    return tuple(dict.fromkeys(values))


_Epsilon = Annotated[float, Field(ge=1e-6, le=1e4)]


class DecisionConfig(Tracked, Seeded, Bounds, NumberLayout):
    panel = "Counts and noise"
    data_help = "A table with a row for each entity, or counties."

    id: Column | None = None
    """The column that names the entities; by default, they are numbered from 0."""
    epsilon: Annotated[Several[_Epsilon], AfterValidator(_distinct)]
    """The ε of the released counts."""
    noise: NoiseKind = "laplace"
    """The noise's distribution."""
    delta: float = Field(default=1e-5, ge=1e-30, lt=1)
    """The δ of Gaussian noise."""
    counts_per_person: int | None = Field(default=None, ge=1, le=1_000_000)
    """The most counts that one person is in. By default, one in each column that is read."""
    draws: int = Field(default=10_000, ge=20)
    """Simulated releases."""

    @property
    def pairs(self) -> int:
        return -(-self.draws // 2)


class AllotConfig(DecisionConfig):
    """Measure the bias of each entity's share of a budget, and compare remedies."""

    name = "decide allot"

    count: Column
    """The column by which the budget is divided."""
    weight: Column | None = None
    """The column of a public factor for each count."""
    method: Annotated[Several[ShareRule], AfterValidator(_distinct)] = as_tuple(get_args(ShareRule))
    """How shares are made of the noisy counts."""
    budget: float | None = Field(default=None, gt=0, le=1e30)
    """The money to divide."""


class ThresholdConfig(DecisionConfig):
    """Measure each entity's chance of a wrong decision under a rule."""

    name = "decide threshold"

    rule: str
    """Such as '(a / b > 5% or a >= 1000) and c < 20', or voting-language."""
