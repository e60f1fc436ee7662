"""Stored shadow models, seen as games."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.audit.attacks import Reference
from fairgain.audit.defenses import Defense
from fairgain.audit.outcomes import Outcomes
from fairgain.game.config import GameConfig
from fairgain.game.designs import GAMES
from fairgain.learners.tasks import Classification, Task
from fairgain.shards.job import Shard


@dataclass(frozen=True)
class GameRecord:
    models: Shard
    settings: GameConfig
    users: NDArray[np.str_]
    labels: NDArray[np.int64]
    task: Task = field(default_factory=Classification)

    def outcomes(self, defense: Defense) -> Outcomes:
        model, user = self._cells()
        outputs = defense.served(self.models.scores, self._coins(1))[model, user]
        return Outcomes(
            member=self.models.member[model, user],
            score=defense.score(*self.task.as_classes(outputs, self.labels)),
            correct=self.task.correct(outputs, self.labels),
            block=GAMES[self.settings.kind].block(model),
        )

    def reference(self, defense: Defense, labels: NDArray[np.int64]) -> Reference:
        """`labels` are those of the reference records."""
        outputs = defense.served(self.models.reference_scores, self._coins(2))
        return Reference(defense.score(*self.task.as_classes(outputs, labels)), self._cells()[0])

    def table(self) -> pd.DataFrame:
        """A row for each game and user, with the model that decided it and that model's seed."""
        outcomes, model = self.outcomes(Defense()), self._cells()[0].ravel()
        return pd.DataFrame(
            {
                "game": np.repeat(np.arange(self.settings.games), len(self.users)),
                "user": np.tile(self.users, self.settings.games),
                "member": outcomes.member.ravel().astype(int),
                "loss": np.logaddexp(0, -outcomes.score.ravel()),
                "correct": 1 * outcomes.correct.ravel(),
                "model": model,
                "seed": self.models.seed[model],
            }
        )

    def attack_accuracy(self) -> NDArray[np.float64]:
        """For each model, the share of its games won by an attacker who says "member" when the
        user's loss is below that user's median. A tie with the median counts as half."""
        model, user = self._cells()
        score = self.outcomes(Defense()).score
        guess = np.sign(pd.DataFrame(score).rank().to_numpy() - (len(score) + 1) / 2)
        won = (1 + np.where(self.models.member[model, user], guess, -guess)) / 2
        return np.bincount(model.ravel(), won.ravel()) / np.bincount(model.ravel())

    def _coins(self, stream: int) -> np.random.Generator:
        """Apart from the stream of the seed alone, which decides who is in."""
        return np.random.default_rng([stream, self.models.seed[0]])

    def _cells(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        model = GAMES[self.settings.kind].model_of(self.settings.games, len(self.users))
        return model, np.arange(len(self.users))
