"""An endless, reproducible series of shadow models, and the training of one shard of it."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.dataset import Records
from fairgain.errors import Diverged
from fairgain.files import digest
from fairgain.learners.protocol import Learner, TrainingSet
from fairgain.shards.design import Design

_OBSERVED = "observed."


@dataclass(frozen=True)
class JobData:
    """All that a worker needs of a data set."""

    training: TrainingSet
    reference: Records
    """Records outside every training set, whose scores are stored beside the users'."""
    test: Records
    """Records on which accuracy and AUC are measured, if any are held out."""
    person: NDArray[np.int64] | None = None
    """If each row is a user of its own: the numbers of those who enter and leave together."""

    @cached_property
    def digest(self) -> str:
        parts = (self.training.records, self.reference, self.test)
        arrays = [array for part in parts for array in (part.features, part.labels)]
        schema = self.training.schema
        public = (self.training.classes, schema.indicators, schema.mean, schema.deviation)
        if self.training.groups is not None:
            arrays += [self.training.groups, np.array([self.training.group_count])]
        if self.training.watched is not None:
            arrays.append(self.training.watched)
        if self.training.planned_size:
            arrays.append(np.array([self.training.planned_size]))
        if self.person is not None:
            arrays.append(self.person)
        if schema.target:
            arrays.append(np.array([schema.target.low, schema.target.high]))
        for frame in (part.frame for part in parts if part.frame is not None):
            arrays.append(np.array([f"{name}: {kind}" for name, kind in frame.dtypes.items()]))
            arrays.append(pd.util.hash_pandas_object(frame.astype(str)).to_numpy())
        users = (self.training.owners, self.training.weights)
        return digest(self.training.base_size, users, public, *arrays)

    @cached_property
    def encoded(self) -> "JobData":
        """Without the raw rows, which must not enter the key of a learner that never sees them."""
        if self.training.records.frame is None:
            return self
        bare = partial(replace, frame=None)
        training = replace(self.training, records=bare(self.training.records))
        return JobData(training, bare(self.reference), bare(self.test), self.person)


@dataclass(frozen=True)
class Shard:
    """Consecutive shadow models of one job. The first axis of every array is the model."""

    seed: NDArray[np.int64]
    member: NDArray[np.bool_]
    scores: NDArray[np.float32]
    """Logits on the audited users: (models, users, classes)."""
    reference_scores: NDArray[np.float32]
    accuracy: NDArray[np.float64]
    auc: NDArray[np.float64]
    seconds: NDArray[np.float64]
    observed: dict[str, NDArray[Any]] = field(default_factory=dict)
    """What was seen during training, such as `insides`; and a regression's `rmse`."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays = dict(vars(self))
        observed = arrays.pop("observed")
        return arrays | {_OBSERVED + name: observed[name] for name in sorted(observed)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> "Shard":
        own = {name: each for name, each in arrays.items() if not name.startswith(_OBSERVED)}
        observed = {name.removeprefix(_OBSERVED): arrays[name] for name in arrays.keys() - own}
        return cls(**own, observed=observed)

    def __getitem__(self, models: slice) -> "Shard":
        return self.from_arrays({name: each[models] for name, each in self.arrays().items()})

    @classmethod
    def join(cls, shards: list["Shard"], models: int) -> "Shard":
        """The first `models` models of consecutive shards."""
        parts = [shard.arrays() for shard in shards]
        names = [name for name in parts[0] if all(name in part for part in parts)]
        return cls.from_arrays(
            {name: np.concatenate([part[name] for part in parts])[:models] for name in names}
        )


@dataclass(frozen=True)
class Recipe:
    """How a job's models are made. It is small, and travels with every order."""

    learner: Learner
    design: Design
    purpose: str
    seed: int
    device_type: str
    most_per_shard: int | None = None
    watched: int = 0
    """At least so many of the first models note their insides, which changes no other number."""


@dataclass(frozen=True)
class Stored:
    """Where in a store the models of a job are."""

    key: str
    shards: int
    models: int


@dataclass(frozen=True)
class Job:
    data: JobData
    recipe: Recipe
    models: int
    """How many models are wanted. It is no part of the key, so a job can be extended."""
    title: str = ""
    """What progress bars call it."""

    def __post_init__(self) -> None:
        if not self.recipe.learner.takes_raw:
            object.__setattr__(self, "data", self.data.encoded)

    @cached_property
    def shard_size(self) -> int:
        fitting = self.recipe.learner.models_per_shard(self.data.training, self.recipe.device_type)
        return min(fitting, self.recipe.most_per_shard or fitting)

    @property
    def shards(self) -> int:
        return -(-self.models // self.shard_size)

    @cached_property
    def description(self) -> dict[str, Any]:
        """Everything that affects the job's numbers."""
        names: dict[str, Any] = {}
        if self.recipe.learner.reads_names:
            names["columns"] = [column.name for column in self.data.training.schema.columns]
        return names | {
            "data": self.data.digest,
            "learner": self.recipe.learner.identity(),
            "membership": self.recipe.design.identity,
            "purpose": self.recipe.purpose,
            "seed": self.recipe.seed,
            "device": self.recipe.device_type,
            "shard_size": self.shard_size,
        }

    @cached_property
    def key(self) -> str:
        return digest(self.description)[:32]

    @property
    def stored(self) -> Stored:
        return Stored(self.key, self.shards, self.models)

    @cached_property
    def _fit_size(self) -> int:
        recipe = self.recipe
        return self.shard_size * recipe.learner.shards_per_fit(
            self.data.training, recipe.device_type
        )

    @property
    def fits(self) -> int:
        """The calls that train it. Each gives one shard, or on a GPU perhaps several."""
        return -(-self.models // self._fit_size)

    def numbers(self, fit: int) -> range:
        """Of that call's models. The last shard holds only those that are wanted."""
        return range(fit * self._fit_size, min((fit + 1) * self._fit_size, self.models))

    def shards_of(self, fit: int) -> dict[int, slice]:
        """By number, where each of its shards lies among that call's models."""
        numbers, size = self.numbers(fit), self.shard_size
        starts = range(0, len(numbers), size)
        return {numbers[at] // size: slice(at, min(at + size, len(numbers))) for at in starts}

    def seeds(self, fit: int) -> dict[int, int]:
        """The seed of each model of that call, by the model's number."""
        numbers = self.numbers(fit)
        recipe, shared = self.recipe, self.recipe.design.shared
        stream = self.key if shared is None else digest(shared, recipe.purpose, recipe.seed)
        return {number: recipe.design.seed(stream, number) for number in numbers}


def draw_members(data: JobData, recipe: Recipe, seeds: dict[int, int]) -> NDArray[np.bool_]:
    people = len(data.training.users) if data.person is None else int(data.person.max()) + 1
    # Learners spawn their streams from the seed, so they are independent of this one.
    streams = {number: np.random.default_rng(seed) for number, seed in seeds.items()}
    members = np.stack([recipe.design.members(n, people, rng) for n, rng in streams.items()])
    return members if data.person is None else members[:, data.person]


def train_shard(data: JobData, recipe: Recipe, seeds: dict[int, int], device: str) -> Shard:
    start = time.perf_counter()
    users = data.training.users
    member = draw_members(data, recipe, seeds)
    training_seeds = [recipe.design.training_seed(seed, number) for number, seed in seeds.items()]
    training = replace(data.training, wants_insides=min(seeds) < recipe.watched)
    models = recipe.learner.fit(training, member, training_seeds, device)
    scores = [
        models.scores(recipe.learner.given(part)) for part in (users, data.reference, data.test)
    ]
    if not all(np.isfinite(part).all() for part in scores):
        used = recipe.learner.model_dump()
        named = "".join(
            f", {key} {used[key]}" for key in ("method", "learning_rate") if key in used
        )
        error = Diverged(f"a model diverged{named}: its scores are not finite; lower the rate")
        error.finding = f"a model diverged{named}"
        error.setting = data.digest, recipe.learner.identity()
        raise error
    tested = [data.training.task.figures(each, data.test.labels) for each in scores[2]]
    figures = {name: np.array([each[name] for each in tested]) for name in tested[0]}
    return Shard(
        seed=np.array(training_seeds),
        member=member,
        scores=scores[0],
        reference_scores=scores[1],
        accuracy=figures.pop("accuracy"),
        auc=figures.pop("auc"),
        seconds=np.full(len(seeds), (time.perf_counter() - start) / len(seeds)),
        observed=getattr(models, "observed", {}) | figures,
    )
