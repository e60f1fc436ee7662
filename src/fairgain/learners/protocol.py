"""What the game asks of a learner."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from fairgain.config import Config
from fairgain.data.config import Tokenizer
from fairgain.data.dataset import Features, Records
from fairgain.data.schema import Schema
from fairgain.errors import InputError
from fairgain.learners.tasks import Task, task_of
from fairgain.privacy.guarantee import Accountant, Guarantee, solve_level

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class TrainingSet:
    """The base set, then one record for each audited user, then any further rows of theirs."""

    records: Records
    base_size: int
    classes: int
    """The number of outputs, which is 1 for a regression."""
    schema: Schema = field(default_factory=Schema)
    owners: tuple[int, ...] = ()
    """For each of the further rows, its user's number."""
    weights: tuple[float, ...] = ()
    """For each user, a factor in [0, 1] on their clipped gradients. Only networks take them."""
    groups: NDArray[np.int64] | None = None
    """Each record's group, out of `group_count`. The list of groups counts as public."""
    group_count: int = 1
    watched: Features | None = None
    """Held-out records whose predictions are noted after each epoch."""
    planned_size: int | None = None
    """The size of the training set that the users were taken out of, if they were."""
    after_epoch: "Callable[[int, list[nn.Module]], None] | None" = None
    """Is shown the networks before the first epoch and after each, when trained for use."""
    after_step: Callable[[int], None] | None = None
    """Is told each step's number by the Opacus engine, when trained for use."""
    wants_insides: bool = False
    """Whether a learner that can is to note each record's `Insides`. The models stay the same."""

    def __post_init__(self) -> None:
        if not all(0 <= weight <= 1 for weight in self.weights):
            raise ValueError("a weight outside [0, 1] would void the guarantee")

    @property
    def task(self) -> Task:
        return task_of(self.schema.target, of_tokens=self.schema.predicts_tokens)

    @property
    def size(self) -> int:
        """The public number of rows that fixes the mechanism, whoever is in."""
        return self.planned_size or self.base_size

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one record."""
        return self.records.features.shape[1:]

    @property
    def users(self) -> Records:
        own = slice(self.base_size, len(self.records) - len(self.owners))
        return self.records[own]

    @property
    def rows_per_user(self) -> NDArray[np.int64]:
        """How many rows enter and leave with each user."""
        return 1 + np.bincount(np.array(self.owners, dtype=np.int64), minlength=len(self.users))

    def included(self, members: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """From (models, users) to (models, records): which records each model may see."""
        base = np.ones((len(members), self.base_size), dtype=np.bool_)
        return np.hstack([base, members, members[:, list(self.owners)]])

    def shares(self, members: NDArray[np.bool_]) -> NDArray[np.float32]:
        """`included`, with each record's weight in place of true."""
        return self.included(members) * self.record_weights

    @property
    def record_weights(self) -> NDArray[np.float32]:
        own = np.array(self.weights or np.ones(len(self.users)), dtype=np.float32)
        return np.concatenate([np.ones(self.base_size, np.float32), own, own[list(self.owners)]])


class Models(Protocol):
    def scores(self, features: Any) -> NDArray[np.float32]:
        """Outputs of shape (models, records, classes), from what `Learner.given` gives."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    """What one call of `fit` would take."""
    warm_up_seconds: float
    """What the first call in a process takes on top."""
    models: Models
    """Models of the real size, however briefly trained."""


class Learner(Config):
    """A training algorithm with all its settings, the protection level included.

    Callers go by what a learner says that it can do, and never by its class.
    """

    level_name: ClassVar[str | None] = None
    """The setting that holds the protection level, such as `sigma`; None without protection."""
    default_levels: ClassVar[tuple[float, ...]] = ()
    level_ends: ClassVar[tuple[float, float]] = (1e4, 0.01)
    """The strongest and the weakest level that is solved for."""
    uses_gpu: ClassVar[bool] = False
    takes_steps: ClassVar[bool] = False
    """Whether it trains by steps of DP-SGD, and so has an engine and a choice of methods."""
    reads_names: ClassVar[bool] = False
    """Whether the names of the columns affect its models."""
    released_as: ClassVar[Literal["network", "booster", "adapter"] | None] = None
    """The form in which a model of it can be put to use."""
    declares: ClassVar[bool] = False
    """Whether its ε is only the user's word, which the games are to test."""
    needs_size: ClassVar[bool] = True
    """Whether the number of rows enters its mechanism."""
    draws: ClassVar[bool] = False
    """Whether its probabilities are chances to draw a prediction by."""
    solves_exactly: ClassVar[bool] = False
    """Whether its claim is a whole privacy profile that follows smoothly from its level."""
    finds_cuts: ClassVar[bool] = False
    """Whether it finds its own cut points and its own level, so that it takes numbers as they are
    and needs no calibration."""
    is_costly: ClassVar[bool] = False
    """Whether a model takes so long that a census trains the fewest by default."""
    shows_insides: ClassVar[bool] = False
    """Whether its models can give `Insides`, from which a few of them estimate everyone's risk."""
    tunable: ClassVar[dict[str, tuple[float, ...]]] = {}
    """The values of its other settings that are worth a try."""

    @property
    def level(self) -> float | None:
        return getattr(self, self.level_name) if self.level_name else None

    @property
    def method_name(self) -> str | None:
        """How it trains, if it has a choice."""
        return None

    @property
    def needs_groups(self) -> bool:
        """Whether it trains on each row's group."""
        return False

    @property
    def takes_raw(self) -> bool:
        """Whether it is given the table's rows as they came."""
        return False

    @property
    def tokenizer(self) -> Tokenizer | None:
        """What must read the table's text for it, if it is a language model."""
        return None

    def given(self, records: Records) -> Any:
        """What its models score."""
        return records.frame if self.takes_raw else records.features

    def without_privacy(self) -> "Learner | None":
        """The nearest learner that has none, as a baseline."""
        return None

    def by_methods(self, methods: Sequence[Any]) -> list[Self]:
        """Itself under each of those methods, at one ε; or else as it is."""
        return [self]

    def with_joint_level(self) -> Self:
        """Return it with its level read as a user states it: the noise of all its releases."""
        return self

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        """Why it cannot learn from records of that shape with that many classes, if so."""
        return None

    def obstacle_to_weights(self) -> str | None:
        """Why it cannot give each user a weight, if so."""
        return "only networks take weights"

    def check_columns(self, schema: Schema, features: Features) -> None:
        """Raise an InputError if the table lacks a column that it needs."""

    def caveat(self, shape: tuple[int, ...], classes: int) -> str | None:
        """What the user should know before it trains on such records."""
        return None

    def guarantee(
        self, base_size: int, delta: float, rows: int = 1, accountant: Accountant = "pld"
    ) -> Guarantee | None:
        """Under adding or removing up to so many `rows` together."""
        return None

    def at_level(self, level: float) -> Self:
        return self.model_copy(update={str(self.level_name): level})

    def with_epsilon(
        self,
        epsilon: float,
        base_size: int,
        delta: float,
        rows: int = 1,
        accountant: Accountant = "pld",
    ) -> Self:
        """The same learner at the weakest level that guarantees `epsilon`."""
        return self.within(
            "epsilon", epsilon, lambda each: each.guarantee(base_size, delta, rows, accountant)
        )

    def within(
        self,
        figure: Literal["epsilon", "advantage"],
        limit: float,
        claim_of: Callable[[Self], Guarantee | None],
    ) -> Self:
        """The same learner at the weakest level at which that figure of its claim keeps a limit."""

        def figure_at(level: float) -> float:
            if not self.level_name or not (claim := claim_of(self.at_level(level))):
                raise InputError(f"{self.method_name or 'this learner'} has no ε at any level")
            return getattr(claim, figure)

        strongest, weakest = self.level_ends
        if figure == "advantage" and figure_at(weakest) <= limit:  # It stays below 1 at any level.
            return self.at_level(weakest)
        return self.at_level(
            solve_level(figure_at, limit, strongest=strongest, weakest=weakest, what=figure)
        )

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Everything about the learner that affects its numbers, as JSON values."""

    @abstractmethod
    def models_per_shard(self, data: TrainingSet, device_type: str) -> int:
        """How many models to fit in one call. It divides 1,000, the usual number of games."""

    def shards_per_fit(self, data: TrainingSet, device_type: str) -> int:
        """How many shards to fit in one call. Unlike their size, this is no part of their key."""
        return 1

    def rough_seconds(self, data: TrainingSet) -> float:
        """For one model on one core, if it can tell without training."""
        return math.inf

    @abstractmethod
    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models:
        """Train a model for each seed, on the base set and its row of `members`."""

    @abstractmethod
    def time_fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Timing:
        """Estimate `fit` in a few seconds."""
