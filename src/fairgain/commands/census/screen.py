"""Screening: a few dozen models that vary every row, and each person's estimates from them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK, leak_p_value, without_certainty
from fairgain.audit.census.leverage import unusualness
from fairgain.audit.config import Bounds
from fairgain.audit.defenses import Defense, log_odds, margin
from fairgain.audit.fairness import mismatch
from fairgain.commands.prepare import NO_ROWS, Prepared
from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.game.designs import Blocks
from fairgain.learners.protocol import Learner
from fairgain.learners.tasks import Classification, Task, task_of, tolerance_of
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store

if TYPE_CHECKING:
    from fairgain.audit.census.estimates import Separations
    from fairgain.audit.census.hiding import Nearest

_MOST_PER_SHARD = {"cpu": 10, "cuda": 20}
"""A full stack would leave workers idle, as there are only a few dozen models."""
_ALL = slice(None)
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
    return replace(data, person=prepared.together(rows))


def judged_task(job: Job, store: Store, tolerance: float | None) -> Task:
    """A regression's default tolerance comes from the rows that the first block leaves out."""
    training = job.data.training
    if (task := task_of(training.schema.target, tolerance)) == Classification():
        return task
    block = store.load(replace(job.stored, shards=-(-BLOCK // job.shard_size), models=BLOCK))
    left_out = block.scores[block.member.argmin(axis=0), np.arange(len(training.records))]
    return task.judged_by(left_out, training.records.labels)


def shared_tolerance(jobs: Sequence[Job], store: Store) -> float | None:
    """For a regression, in the label's units: that of the best setting, so that all compare."""
    target = jobs[0].data.training.schema.target
    own = (tolerance_of(judged_task(job, store, None), target) for job in jobs)
    return min(filter(None, own), default=None)


def screening_job(
    data: JobData, learner: Learner, models: int, seed: int, runner: Runner, purpose: str = "screen"
) -> Job:
    """All settings share their members, batches and noise, so that they compare closely."""
    device = runner.device_type(learner)
    most = _MOST_PER_SHARD[device]
    if device == "cuda":  # There, models share their draws only within one stack.
        most = min(most, learner.models_per_shard(data.training, device) // BLOCK * BLOCK or most)
    recipe = Recipe(learner, Blocks("census"), purpose, seed, device, most)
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
    separations: "Separations"
    """Of the screened rows, in their order, and before any rounding or hiding."""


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
        models: NDArray[np.bool_] | slice = _ALL,
    ) -> Iterator[People]:
        """`models` are the whole blocks to go by."""
        from fairgain.audit.census.estimates import separations
        from fairgain.audit.census.hiding import after_rounding, after_top

        rows, classes = screened_rows(self.prepared), self.data.training.classes
        task = judged_task(job, store, tolerance)
        person = np.arange(len(rows)) if self.data.person is None else self.data.person

        def scored(by: Callable[..., Floats]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
            score, member = self.scores(job, store, task, by)
            return without_certainty(score[models]), member[models]

        @cache
        def separated(by: Callable[..., Floats]) -> "tuple[Separations, float]":
            score, member = scored(by)
            found = separations(score, member, self._traits, person)
            return found, leak_p_value(score, member, person)

        for defense in defenses:
            fitted, nearest = Defense() if defense.kind in ("round", "top") else defense, None
            by_margin = fitted.answers or (classes <= 2 and fitted == Defense())
            own = log_odds if fitted == Defense() else fitted.score
            found, p_value = separated(margin if by_margin else own)
            if fitted != defense:
                p_value = leak_p_value(*scored(defense.score), person)
            if defense.kind == "round":
                nearest = after_rounding(found, defense)
            elif defense.kind == "top":
                nearest = after_top(found, scored(partial(margin, place=int(defense.amount)))[0])
            columns = _estimates(found, separated(margin)[0], defense, nearest, classes, bounds)
            leak = p_value <= bounds.alpha and bool(np.max(columns["risk_estimate"]) >= _VISIBLE)
            table = pd.DataFrame({"row": rows, "user": self.prepared.dataset.users[rows]} | columns)
            people = _by_person(table[: len(self.prepared.split.base)], leak, defense)
            yield People(defense, people, p_value, leak, task, found)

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


def _estimates(
    found: "Separations",
    margins: "Separations",
    defense: Defense,
    nearest: "Nearest | None",
    classes: int,
    bounds: Bounds,
) -> dict[str, Floats]:
    """Classes alone are far from bell-shaped, so all follows from the chances of a right one."""
    from fairgain.audit.census.estimates import risk_at, risk_of_answers
    from fairgain.audit.census.hiding import separation_left

    def right(shift: Floats | float) -> Floats:
        return defense.chance_right(margins.chance_right(shift), classes).clip(1e-4, 1 - 1e-4)

    values, gain = (found.estimate, *found.interval(bounds.confidence)), margins.gain
    if nearest:
        left = [separation_left(each, nearest, bounds.delta, bounds.alpha) for each in values]
        values = (left[0], np.min(left, axis=0), np.max(left, axis=0))
    risk = risk_at(values[0], bounds.delta, bounds.alpha)
    if defense.answers:
        risk = risk_of_answers(right(found.estimate), right(0), bounds.delta, bounds.alpha)
        gain = right(found.estimate) - right(0)
        values = tuple(ndtri(right(each)) - ndtri(right(0)) for each in values)
    names = ("separation", "separation_low", "separation_high", "risk_estimate", "gain_estimate")
    return dict(zip(names, (*values, risk, gain), strict=True))


def _by_person(rows: pd.DataFrame, leak: bool, defense: Defense) -> pd.DataFrame:
    order = ["risk_estimate" if defense.answers else "separation", "separation_high"]
    people = rows.sort_values(order, ascending=False, kind="stable")
    people = people.drop_duplicates("user", ignore_index=True)
    people.insert(2, "rank", people.index + 1)
    people["d"] = np.nan
    if leak:
        with suppress(InputError):
            people["d"] = mismatch(people["risk_estimate"], people["gain_estimate"])
    return people
