"""Screening: a few dozen models that vary every row, and each person's estimates from them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK, leak_p_value, without_certainty
from fairgain.audit.census.leverage import unusualness
from fairgain.audit.config import Bounds
from fairgain.audit.defenses import Defense, margin
from fairgain.audit.fairness import mismatch
from fairgain.commands.prepare import NO_ROWS, Prepared
from fairgain.errors import InputError
from fairgain.game.designs import Blocks
from fairgain.learners.protocol import Learner
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store

_MOST_PER_SHARD = {"cpu": 10, "cuda": 20}
"""A full stack would leave workers idle, as there are only a few dozen models."""
_VISIBLE = 0.1
"""A block's shared noise cancels, so its test can see what no attacker could. A leak counts only
if somebody's estimated risk reaches this."""


def screening_data(prepared: Prepared) -> JobData:
    """Every row of the base set is a user, and is scored."""
    rows = prepared.split.base
    data = replace(prepared, unit="record").job_data(users=rows, test=NO_ROWS)
    if prepared.unit == "record":
        return data
    return replace(data, person=pd.factorize(prepared.dataset.users[rows])[0])


def screening_job(data: JobData, learner: Learner, models: int, seed: int, runner: Runner) -> Job:
    """All settings share their members, batches and noise, so that they compare closely."""
    device = runner.device_type(learner)
    recipe = Recipe(learner, Blocks("census"), "screen", seed, device, _MOST_PER_SHARD[device])
    return Job(data, recipe, -(-models // BLOCK) * BLOCK)


@dataclass(frozen=True)
class People:
    """What the screening shows under one defense."""

    defense: Defense
    table: pd.DataFrame
    """A row for each person, the most exposed first. `row` is their most exposed record."""
    leak_p_value: float
    leak_detected: bool


@dataclass(frozen=True)
class Screening:
    prepared: Prepared
    data: JobData

    def estimate(
        self, job: Job, store: Store, defenses: Sequence[Defense], bounds: Bounds
    ) -> Iterator[People]:
        from fairgain.audit.census.estimates import risk_at, separations

        rows, gain = self.prepared.split.base, None
        person = np.arange(len(rows)) if self.data.person is None else self.data.person
        if self.data.training.classes > 2 or defenses[0] != Defense():
            gain = separations(*self._scores(job, store, margin), self._traits, person).gain
        for defense in defenses:
            score, member = self._scores(job, store, defense.score)
            found = separations(score, member, self._traits, person)
            gain = found.gain if gain is None else gain
            low, high = found.interval(bounds.confidence)
            columns = {
                "row": rows,
                "user": self.prepared.dataset.users[rows],
                "separation": found.estimate,
                "separation_low": low,
                "separation_high": high,
                "risk_estimate": risk_at(found.estimate, bounds.delta, bounds.alpha),
                "gain_estimate": gain,
            }
            p_value = leak_p_value(score, member, person)
            leak = p_value <= bounds.alpha and bool(np.max(columns["risk_estimate"]) >= _VISIBLE)
            yield People(defense, _by_person(pd.DataFrame(columns), leak), p_value, leak)

    @cached_property
    def _traits(self) -> Floats:
        return unusualness(self.data.training.records.features, self.data.training.records.labels)

    def _scores(
        self, job: Job, store: Store, score: Callable[..., Floats]
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """A model at a time, so that the logits of all are never in memory."""
        labels = self.data.training.records.labels
        scores = np.empty((job.models, len(labels)), np.float32)
        member = np.empty(scores.shape, np.bool_)
        models = (
            each
            for shard in store.each(job.stored)
            for each in zip(shard.scores, shard.member, strict=True)
        )
        for number, (logits, inside) in enumerate(models):
            scores[number], member[number] = score(logits[None], labels)[0], inside
        return without_certainty(scores), member


def _by_person(rows: pd.DataFrame, leak: bool) -> pd.DataFrame:
    people = rows.sort_values(["separation", "separation_high"], ascending=False, kind="stable")
    people = people.drop_duplicates("user", ignore_index=True)
    people.insert(2, "rank", people.index + 1)
    people["d"] = np.nan
    if leak:
        with suppress(InputError):
            people["d"] = mismatch(people["risk_estimate"], people["gain_estimate"])
    return people
