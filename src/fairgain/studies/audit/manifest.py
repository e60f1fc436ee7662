"""What each step hands to the next. With the store, this is all that the analysis needs."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from fairgain.game.config import GameConfig
from fairgain.game.record import GameRecord
from fairgain.learners.protocol import Learner
from fairgain.learners.registry import make_learner
from fairgain.learners.tasks import task_of
from fairgain.shards.job import Stored
from fairgain.shards.store import Store
from fairgain.studies.prepare import DataFacts


class TriedPoint(BaseModel, frozen=True):
    """A point of a grid, with its score and its models."""

    point: dict[str, Any]
    score: float
    stored: Stored


class Tuning(BaseModel, frozen=True):
    dataset: str
    learner: str
    level: float | None
    metric: str
    trials: list[TriedPoint]

    @property
    def winner(self) -> TriedPoint:
        return max(self.trials, key=lambda trial: trial.score)


class Selection(BaseModel, frozen=True):
    dataset: str
    rows: list[int]
    """One record for each audited user."""
    least_accurate: int
    """A position in `rows`; the last, if nobody was ranked."""
    stored: Stored | None
    """The models that ranked the candidates, if any were needed."""


class PlayedSetting(BaseModel, frozen=True):
    """One data set, learner and level, and where its games are."""

    data: DataFacts
    name: str
    kind: str
    options: dict[str, Any]
    game: GameConfig
    users: list[str]
    labels: list[int | float]
    about: dict[str, list[str]]
    """The users' groups and raw values, by their column in users.csv."""
    reference_labels: list[int | float]
    stored: Stored
    rows: list[int] = []
    """For each user, how many rows enter and leave together."""
    weights: list[float] = []
    """For each user, if the games were played with weights."""
    tolerance: float | None = None
    """Of a regression, if it was known before the games."""

    @property
    def learner(self) -> Learner:
        return make_learner(self.kind, self.options)

    @property
    def label(self) -> str:
        learner = self.learner
        has_level = learner.level and getattr(learner, "adds_noise", True)
        level = f" {learner.level_name}={learner.level:g}" if has_level else ""
        return f"{self.data.dataset} {self.name}{level}"

    def record(self, store: Store, tolerance: float | None = None) -> GameRecord:
        models, facts = store.load(self.stored), self.data
        task = task_of(facts.target, tolerance or self.tolerance, of_tokens=facts.predicts_tokens)
        task = task.judged_by(models.reference_scores, np.array(self.reference_labels))
        return GameRecord(models, self.game, np.array(self.users), np.array(self.labels), task)


class Rebalancing(BaseModel, frozen=True):
    before: PlayedSetting
    fits: list[PlayedSetting]
    """The rounds of games that corrected the weights."""
    after: PlayedSetting


class Comparison(BaseModel, frozen=True):
    """One user's risk in the two games."""

    dataset: str
    learner: str
    level: float | None
    level_name: str | None
    user: str
    games: int
    one_sample: float
    multi_sample: float
    one_sample_certified: float
    multi_sample_certified: float
    difference_interval: tuple[float, float] | None
    """For `multi_sample` less `one_sample`."""
    stored: Stored
