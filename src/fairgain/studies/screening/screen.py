"""Screening: a few dozen models that vary every row, and each person's estimates from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK, FEWEST_PAIRED, leak_p_value, without_certainty
from fairgain.audit.census.insides import INSIDES, Insides
from fairgain.audit.census.leverage import unusualness
from fairgain.audit.config import Bounds
from fairgain.audit.defenses import Defense, log_odds, margin
from fairgain.data.dataset import Rows
from fairgain.data.tables.tokens import lengths_of
from fairgain.game.designs import Blocks, Quarters
from fairgain.learners.protocol import Learner
from fairgain.learners.tasks import Classification, NextToken, Task, task_of, tolerance_of
from fairgain.report.census.wording import EXPOSED_RISK
from fairgain.shards.job import Job, JobData, Recipe
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store
from fairgain.studies.prepare import NO_ROWS, Prepared
from fairgain.studies.screening.people import People, fitted_under
from fairgain.studies.screening.texts import Texts

if TYPE_CHECKING:
    from fairgain.audit.census.estimates import Separations

_MOST_PER_SHARD = {"cpu": 10, "cuda": 20}
"""A full stack would leave workers idle, as there are only a few dozen models."""
_WATCHED = 2 * BLOCK
"""The insides of more models would add nothing."""
_ALL = slice(None)


def screened_rows(prepared: Prepared) -> Rows:
    """Return the rows that the screening varies.

    A trained model's held-out rows vary like the others, or the attack would know them.
    """
    return np.append(prepared.split.base, prepared.split.test if prepared.held_out else NO_ROWS)


def screening_data(prepared: Prepared) -> JobData:
    """Return the data of a screening. Every screened row is a user, and is scored."""
    rows = screened_rows(prepared)
    data = replace(prepared, unit="record").job_data(users=rows, test=NO_ROWS)
    return replace(data, person=prepared.together(rows))


def judged_task(job: Job, store: Store, tolerance: float | None) -> Task:
    """Return the task, with the tolerance by which a regression is right.

    A regression's default tolerance comes from the rows that the first block leaves out.
    """
    training = job.data.training
    if not training.schema.target:
        return training.task
    task = task_of(training.schema.target, tolerance)
    block = store.load(replace(job.stored, shards=-(-BLOCK // job.shard_size), models=BLOCK))
    left_out = block.scores[block.member.argmin(axis=0), np.arange(len(training.records))]
    return task.judged_by(left_out, training.records.labels)


def shared_tolerance(jobs: Sequence[Job], store: Store) -> float | None:
    """Return the best setting's tolerance in the label's units, so that all settings compare."""
    target = jobs[0].data.training.schema.target
    own = (tolerance_of(judged_task(job, store, None), target) for job in jobs)
    return min(filter(None, own), default=None)


def screening_job(
    data: JobData, learner: Learner, models: int, seed: int, runner: Runner, purpose: str = "screen"
) -> Job:
    """Return the job that screens one learner.

    All settings share their members, batches and noise, so that they compare closely.
    """
    device = runner.device_type(learner)
    most = _MOST_PER_SHARD[device]
    if device == "cuda":  # There, models share their draws only within one stack.
        most = min(most, learner.models_per_shard(data.training, device) // BLOCK * BLOCK or most)
    models = -(-models // BLOCK) * BLOCK
    design = Blocks("census") if models >= FEWEST_PAIRED else Quarters("census")
    watched = _WATCHED if learner.shows_insides else 0
    return Job(data, Recipe(learner, design, purpose, seed, device, most, watched), models)


def stored_insides(job: Job, store: Store) -> Insides | None:
    """Return the mean over the first blocks, in which every row is out equally often.

    There are none if the learner cannot show them, or if an earlier release stored its models.
    """
    models = min(job.recipe.watched, job.models)
    if not models:
        return None
    first = replace(job.stored, shards=-(-models // job.shard_size), models=models)
    total = np.zeros(1)
    for shard in store.each(first):
        if INSIDES not in shard.observed:
            return None
        total = total + shard.observed[INSIDES].sum(axis=0, dtype=np.float64)
    return Insides.from_array(total / models)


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
        """Yield everyone's estimates under each defense.

        `models` are the whole blocks to go by. With only some, there is no jackknife.
        """
        from fairgain.audit.census.estimates import Known, separation_at, separations
        from fairgain.audit.census.fit import Answers, Fit
        from fairgain.audit.census.hiding import after_rounding, after_top
        from fairgain.audit.census.texts import TokenAnswers
        from fairgain.audit.census.together import correlations, level_factor

        rows, classes = screened_rows(self.prepared), self.data.training.classes
        task = judged_task(job, store, tolerance)
        person = np.arange(len(rows)) if self.data.person is None else self.data.person
        roll = pd.DataFrame({"row": rows, "user": self.prepared.dataset.users[rows]})
        roll = roll.assign(cluster=person)[: len(self.prepared.split.base)]
        threshold = separation_at(np.array([EXPOSED_RISK]), bounds.delta, bounds.alpha)[0]
        insides, apart = stored_insides(job, store), isinstance(job.recipe.design, Quarters)
        # With few models, the traits only steady the spreads, and the insides do that better.
        traits = self._kinds[:, None].astype(float) if insides and apart else self._traits
        known, reach = Known(traits, person, insides), insides.reach[:, 0] if insides else None

        def scored(by: Callable[..., Floats]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
            score, member = self.scores(job, store, task, by)
            return without_certainty(score[models]), member[models]

        @cache
        def separated(by: Callable[..., Floats]) -> "tuple[Separations, float, float]":
            score, member = scored(by)
            found = separations(score, member, known, apart=apart)
            factor = 1.0
            if models is _ALL:
                factor = level_factor(score, member, found, threshold, bounds.confidence)
            return found, leak_p_value(score, member, person, reach), factor

        rho, texts = None, None
        if isinstance(task, NextToken):
            shares, member = self.scores(job, store, Classification(), task.correct)
            answers: Answers = TokenAnswers.of_shares(
                shares[models], member[models], known, apart=apart
            )
            texts = Texts.of(job, store)
        else:
            margins, member = scored(margin)
            answers = Answers.of(separated(margin)[0], margins > 0, member)
            if models is _ALL and not apart:
                rho = correlations(margins[:, : len(roll)], member[:, : len(roll)])
        for defense in defenses:
            fitted, nearest = fitted_under(defense), None
            by_margin = defense.answers or (classes <= 2 and fitted == Defense())
            own = log_odds if fitted == Defense() else fitted.score
            found, p_value, factor = separated(margin if by_margin else own)
            if defense.kind in ("round", "top"):
                p_value = leak_p_value(*scored(defense.score), person, reach)
            if defense.kind == "round":
                nearest = after_rounding(found, defense)
            elif defense.kind == "top":
                nearest = after_top(found, scored(partial(margin, place=int(defense.amount)))[0])
            fit = Fit(defense, classes, bounds, found, answers, nearest)
            yield People(
                fit,
                roll,
                task,
                p_value,
                factor,
                rho if defense == Defense() else None,
                pull=insides.pull if insides else None,
                texts=texts,
            )

    @cached_property
    def _kinds(self) -> NDArray[np.int64]:
        """Each row's class, or in a regression its eighth of the labels."""
        labels = self.data.training.records.labels
        if not self.data.training.schema.target:
            return labels
        return np.searchsorted(np.quantile(labels, np.linspace(0, 1, 9)[1:-1]), labels)

    @cached_property
    def _traits(self) -> Floats:
        features = self.data.training.records.features
        if self.data.training.schema.tokens:  # A token's number says nothing of its meaning.
            return np.column_stack([self._kinds, np.log(lengths_of(features))])
        return unusualness(features, self._kinds)

    def scores(
        self, job: Job, store: Store, task: Task, score: Callable[..., Floats]
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return each model's scores and members. The logits of all are never in memory at once."""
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
