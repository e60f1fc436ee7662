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
from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.game.designs import Blocks
from fairgain.learners.protocol import Learner
from fairgain.learners.tasks import Classification, Task, task_of
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store

_MOST_PER_SHARD = {"cpu": 10, "cuda": 20}
"""A full stack would leave workers idle, as there are only a few dozen models."""
_VISIBLE = 0.1
"""A block's shared noise cancels, so its test can see what no attacker could. A leak counts only
if somebody's estimated risk reaches this."""


def screened_rows(prepared: Prepared) -> Rows:
    """A trained model's held-out rows vary like the others, or the attack would know them."""
    return np.append(prepared.split.base, prepared.split.test if prepared.held_out else NO_ROWS)


def screening_data(prepared: Prepared) -> JobData:
    """Every screened row is a user, and is scored."""
    rows = screened_rows(prepared)
    data = replace(prepared, unit="record").job_data(users=rows, test=NO_ROWS)
    if prepared.unit == "record":
        return data
    return replace(data, person=pd.factorize(prepared.dataset.users[rows])[0])


def judged_task(job: Job, store: Store, tolerance: float | None) -> Task:
    """A regression's default tolerance comes from the rows that the first block leaves out."""
    training = job.data.training
    if (task := task_of(training.schema.target, tolerance)) == Classification():
        return task
    block = store.load(replace(job.stored, shards=-(-BLOCK // job.shard_size), models=BLOCK))
    left_out = block.scores[block.member.argmin(axis=0), np.arange(len(training.records))]
    return task.judged_by(left_out, training.records.labels)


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
    task: Task


@dataclass(frozen=True)
class Screening:
    prepared: Prepared
    data: JobData

    def estimate(
        self,
        job: Job,
        store: Store,
        defenses: Sequence[Defense],
        bounds: Bounds,
        tolerance: float | None = None,
    ) -> Iterator[People]:
        from fairgain.audit.census.estimates import risk_at, separations

        rows, gain = screened_rows(self.prepared), None
        task = judged_task(job, store, tolerance)
        person = np.arange(len(rows)) if self.data.person is None else self.data.person
        if self.data.training.classes > 2 or defenses[0] != Defense():
            score, member = self.scores(job, store, task, margin)
            gain = separations(without_certainty(score), member, self._traits, person).gain
        for defense in defenses:
            score, member = self.scores(job, store, task, defense.score)
            score = without_certainty(score)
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
            own = pd.DataFrame(columns)[: len(self.prepared.split.base)]
            yield People(defense, _by_person(own, leak), p_value, leak, task)

    @cached_property
    def _traits(self) -> Floats:
        records, kinds = self.data.training.records, self.data.training.records.labels
        if self.data.training.schema.target:
            kinds = np.searchsorted(np.quantile(kinds, np.linspace(0, 1, 9)[1:-1]), kinds)
        return unusualness(records.features, kinds)

    def scores(
        self, job: Job, store: Store, task: Task, score: Callable[..., Floats]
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
            scores[number], member[number] = (
                score(*task.as_classes(logits[None], labels))[0],
                inside,
            )
        return scores, member


def _by_person(rows: pd.DataFrame, leak: bool) -> pd.DataFrame:
    people = rows.sort_values(["separation", "separation_high"], ascending=False, kind="stable")
    people = people.drop_duplicates("user", ignore_index=True)
    people.insert(2, "rank", people.index + 1)
    people["d"] = np.nan
    if leak:
        with suppress(InputError):
            people["d"] = mismatch(people["risk_estimate"], people["gain_estimate"])
    return people
