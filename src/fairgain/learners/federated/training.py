"""Federated averaging, round by round."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from fairgain.data.text.corpus import Tokens
from fairgain.files import digest
from fairgain.learners.federated.checkpoint import HISTORY, Checkpoint, load_checkpoint
from fairgain.learners.federated.model import NextWord, local_update, predict
from fairgain.learners.federated.server import average_updates, sample_users
from fairgain.learners.federated.settings import FederatedSettings
from fairgain.learners.networks.process import exact_arithmetic
from fairgain.privacy.federated import Rounds
from fairgain.progress import Progress

_VERSION = 1
"""Raise it whenever a change alters what a seed trains."""
_SAMPLING, _PASSAGES, _NOISE, _WEIGHTS = range(4)


@dataclass(frozen=True)
class Fitted:
    key: str
    history: pd.DataFrame
    guesses: list[Tokens]
    """For each user's held-out tokens after the first."""


@dataclass(frozen=True)
class Federation:
    """Every draw derives from the seed and the round, so a resumed training is the same training,
    and all levels of noise share their first weights, users and passages."""

    train: list[Tokens]
    held_out: list[Tokens]
    tokens: int
    training: FederatedSettings

    @property
    def rounds(self) -> Rounds:
        users = len(self.train)
        return Rounds(users, min(self.training.cohort, users), self.training.rounds)

    def fit(self, sigma: float | None, folder: Path, label: str, progress: Progress) -> Fitted:
        """Train, from the checkpoint in `folder` if there is one. No `sigma` means no privacy."""
        key, model = self._key(sigma), self._initial_model()
        path, count = folder / f"{key}.npz", self.rounds.count
        state = load_checkpoint(path, progress)
        if state is None or len(state.history) > count:
            state = Checkpoint(model.weights().numpy(), np.empty((0, len(HISTORY))))
        if done := len(state.history):
            progress.note(f"{label}: {done:,} of {count:,} rounds are stored.")
        with exact_arithmetic():
            if done < count:
                with progress.task(f"{label}, rounds", count - done) as advance:
                    while len(state.history) < count:
                        state = self._round(model, state, sigma)
                        state.save(path)
                        advance(1)
            model.load(torch.from_numpy(state.weights))
            guesses = []
            with progress.task(f"{label}, users scored", len(self.held_out)) as advance:
                for text in self.held_out:
                    guesses.append(predict(model, text))
                    advance(1)
        return Fitted(key, pd.DataFrame(state.history, columns=HISTORY), guesses)

    def _round(self, model: NextWord, state: Checkpoint, sigma: float | None) -> Checkpoint:
        weights, number = torch.from_numpy(state.weights), len(state.history)
        training, clip = self.training, self.training.clip
        updates = (
            local_update(
                model, weights, self.train[user], training, self._random(_PASSAGES, number, user)
            )
            for user in sample_users(self.rounds, self._random(_SAMPLING, number))
        )
        noise, cohort = self._random(_NOISE, number), self.rounds.cohort
        step, norms = average_updates(
            updates, size=len(weights), cohort=cohort, clip=clip, sigma=sigma, random=noise
        )
        finite = norms[np.isfinite(norms)]
        record = [len(norms), np.sum(finite > clip), len(norms) - len(finite), finite.sum()]
        return Checkpoint((weights + step).numpy(), np.vstack([state.history, np.array(record)]))

    def _initial_model(self) -> NextWord:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self._random(_WEIGHTS).integers(2**63)))
            return NextWord(self.tokens, self.training.units)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.training.seed, spawn_key=purpose))

    def _key(self, sigma: float | None) -> str:
        """The number of rounds is left out, so that more of them continue a training."""
        settings = self.training.model_dump(
            include=FederatedSettings.model_fields.keys() - {"rounds"}
        )
        return digest(_VERSION, settings, sigma, self.tokens, *self.train)
