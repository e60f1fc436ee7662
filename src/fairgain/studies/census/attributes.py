"""Attribute inference in a census: its models, its attack and its part of an entry.

A row's variant for its own kind is the row itself. For another kind, the column's value comes from
a random row of that kind.

Without the model, boosted trees guess the kind from the other columns and the label, in five folds
that keep a person's rows and copies together. Their answer is drawn towards the kinds' shares as
far as predicts best, so trees that learn only noise become the guess of the commonest kind.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.audit.attributes import (
    Attempts,
    Gap,
    Marks,
    Targets,
    attack,
    folds_of,
    gap_of,
    own_accuracies,
    tempered,
)
from fairgain.audit.census.contrasts import BLOCK
from fairgain.data.dataset import Rows
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.report.census.attributes import HIT
from fairgain.shards.job import Job, JobData
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store
from fairgain.studies.census.sensitive import Kinds, Sensitive, read_sensitive, variants
from fairgain.studies.config import StudyConfig
from fairgain.studies.prepare import Prepared, generator
from fairgain.studies.screening.people import People
from fairgain.studies.screening.screen import screening_data
from fairgain.summaries import inline

GAP = "attribute_gap:"
"""How the columns of people.csv start that hold each person's own gap."""
_FEWEST_MODELS, _MOST_MODELS = 12, 24
_MOST_VARIANTS, _MOST_CELLS = 250_000, 50_000_000
"""The second limit is on the variants' features, and on all models' outputs for them."""
_FEWEST_PEOPLE, _MOST_NAMED, _TIMED_ROWS = 10, 20, 1024
_SECONDS_TO_GUESS, _SECONDS_TO_ATTACK = 1.5e-5, 7e-6
"""For each variant: once, and for each setting and defense."""
_TREES = {"objective": "multi:softprob", "max_depth": 4, "eta": 0.3, "lambda": 10, "nthread": 1}
_ROUNDS = 30
_TOTALS = ("members", "others", "guessing", "gap")


@dataclass(frozen=True, kw_only=True)
class ValueInference:
    """The attack on the rows of one kind."""

    value: str
    rows: int
    accuracies: Gap = inline()
    guessing: float


@dataclass(frozen=True)
class PersonInference:
    user: str
    members: float
    others: float
    gap: float


@dataclass(frozen=True, kw_only=True)
class AttributeInference:
    """The attack on one column, for one setting and defense. docs/attributes.md has each key."""

    accuracies: Gap = inline()
    guessing: float
    commonest: float
    leak_detected: bool
    models: int
    people: int
    sampled: bool
    given_to_model: bool
    ranges: bool
    values_shown: bool
    values: list[ValueInference]
    most_hit: list[PersonInference]


@dataclass(frozen=True)
class _Question:
    """One column of the attacked rows."""

    column: Sensitive
    kinds: Kinds
    variant: Rows
    """The place of each row's variants among the job's reference rows, of shape (rows, kinds)."""


@dataclass(frozen=True)
class AttributeAttack:
    prepared: Prepared
    config: StudyConfig
    rows: Rows
    """The attacked rows of the data set."""
    sampled: bool
    questions: list[_Question]
    data: JobData
    """The screening's, with the variants as its reference rows."""

    @classmethod
    def of(
        cls, names: Sequence[str], config: StudyConfig, prepared: Prepared, progress: Progress
    ) -> "AttributeAttack | None":
        """Return the attack on the columns with those names, if there are any. Nothing trains."""
        if not names:
            return None
        dataset, rng = prepared.dataset, generator(config.seed, "variants")
        columns = read_sensitive(names, config, dataset, progress)
        everyone = np.setdiff1d(prepared.split.base, prepared.canaries)
        per_row = sum(len(column.kinds(everyone).names) for column in columns)
        cells = max(dataset.features.shape[1], _MOST_MODELS * dataset.outputs)
        rows = _sample(
            prepared, everyone, min(_MOST_VARIANTS, _MOST_CELLS // cells) // per_row, rng
        )
        questions, sources, donors = [], np.empty(0, np.int64), []
        for column in columns:
            kinds = column.kinds(rows)
            own = _donors(rows, kinds, rng) if column.is_given else rows[:, None]
            places = len(sources) + np.arange(own.size).reshape(own.shape)
            sources = np.append(sources, np.repeat(rows, own.shape[1]))
            donors.append((column, places, own))
            variant = np.broadcast_to(places, (len(rows), len(kinds.names)))
            questions.append(_Question(column, kinds, variant))
        swaps = []
        for column, places, own in donors:
            taken_from = sources.copy()
            taken_from[places] = own
            swaps.append((column, taken_from))
        reference = variants(dataset, sources, swaps)
        # A plan times the scoring on the test rows, and here scoring can outlast training.
        data = replace(screening_data(prepared), reference=reference, test=reference[:_TIMED_ROWS])
        return cls(prepared, config, rows, len(rows) < len(everyone), questions, data)

    def job(self, screening: Job) -> Job:
        """Return the job whose models are attacked, for the setting of that screening."""
        recipe = replace(screening.recipe, purpose="attributes", watched=0)
        return Job(self.data, recipe, _models(screening.models), screening.title)

    def plan(self, models: int) -> str:
        """Return the plan's line, for a screening of so many models."""
        names = ", ".join(question.column.name for question in self.questions)
        sample = "a sample of " if self.sampled else ""
        return (
            f"Attribute inference: {_models(models)} more models for each setting are attacked "
            f"for {names}, of {sample}{len(self._people[1]):,} people."
        )

    def seconds(self, entries: int) -> float:
        """Return about how long the analysis of so many entries takes."""
        asked = sum(question.variant.size for question in self.questions)
        return asked * (_SECONDS_TO_GUESS + _SECONDS_TO_ATTACK * entries)

    def run(
        self, screening: Job, runner: Runner, people: People
    ) -> tuple[dict[str, AttributeInference], pd.DataFrame]:
        """Return each column's result for one entry, and its columns of people.csv by user.

        The models that the store lacks are trained first.
        """
        job = self.job(screening)
        if runner.missing([job]):
            runner.complete([job], f"attributes {job.title}")
        found, gaps = {}, pd.DataFrame(index=self._people[1])
        with runner.progress.task("infer attributes", len(self.questions)) as advance:
            score, member = self._scores(job, runner.store, people)
            for question, targets in zip(self.questions, self._targets, strict=True):
                name, rng = question.column.name, generator(self.config.seed, "attack")
                attempts = attack(score[:, question.variant], member, targets, rng)
                own = self._by_person(attempts)
                found[name] = self._describe(question, targets, attempts, own)
                gaps[GAP + name] = own["gap"]
                advance(1)
        return found, gaps

    @cached_property
    def _people(self) -> tuple[Rows, NDArray[Any]]:
        """The number of each row's person, and their ids."""
        return pd.factorize(self.prepared.dataset.users[self.rows])

    @cached_property
    def _cluster(self) -> Rows:
        return self.prepared.clusters(self.rows)

    @cached_property
    def _targets(self) -> list[Targets]:
        fold = folds_of(self._cluster, generator(self.config.seed, "folds"))
        records, found = self.prepared.dataset.records(self.rows), []
        for question in self.questions:
            known = np.delete(records.features, question.column.features, axis=1)
            inputs, kind = np.column_stack([known, records.labels]), question.kinds.of_row
            found.append(Targets(kind, tempered(_imputed(inputs, kind, fold), kind), fold))
        return found

    def _scores(self, job: Job, store: Store, people: People) -> tuple[NDArray[np.float32], Marks]:
        """Return what each model serves on the variants, and which attacked rows it had."""
        defense, labels = people.defense, self.data.reference.labels
        coins, scores, members = generator(self.config.seed, "variant flips"), [], []
        places = pd.Index(self.prepared.split.base).get_indexer(self.rows)
        for shard in store.each(job.stored):
            members.append(shard.member[:, places])
            for outputs in shard.reference_scores:
                served = defense.served(outputs[None], coins)
                score = defense.score(*people.task.as_classes(served, labels))
                scores.append(score.astype(np.float32))
        return np.concatenate(scores), np.concatenate(members)

    def _by_person(self, attempts: Attempts) -> pd.DataFrame:
        person, users = self._people
        inside, outside = own_accuracies(attempts, person)
        gap = (inside - outside).round(12)
        return pd.DataFrame({"members": inside, "others": outside, "gap": gap}, index=users)

    def _describe(
        self, question: _Question, targets: Targets, attempts: Attempts, own: pd.DataFrame
    ) -> AttributeInference:
        kinds, confidence = question.kinds, self.config.confidence
        guessed = targets.prior.argmax(axis=1) == targets.kind
        overall = gap_of(attempts, self._cluster, confidence)
        values = []
        for number, value in enumerate(kinds.values if self.config.show_values else kinds.names):
            rows = targets.kind == number
            values.append(
                ValueInference(
                    value=value,
                    rows=int(rows.sum()),
                    accuracies=gap_of(attempts[rows], self._cluster[rows], confidence),
                    guessing=float(guessed[rows].mean()),
                )
            )
        leaks, most_hit = overall.gap_interval[0] > 0, []
        if leaks:
            hit = own[own["gap"] >= HIT].nlargest(_MOST_NAMED, ["gap", "members"])
            most_hit = [PersonInference(str(user), *rest) for user, *rest in hit.itertuples()]
        return AttributeInference(
            accuracies=overall,
            guessing=float(guessed.mean()),
            commonest=max(value.rows for value in values) / len(self.rows),
            leak_detected=leaks,
            models=len(attempts.right),
            people=len(own),
            sampled=self.sampled,
            given_to_model=question.column.is_given,
            ranges=kinds.are_ranges,
            values_shown=self.config.show_values,
            values=values,
            most_hit=most_hit,
        )


def attribute_metrics(entry: Mapping[str, Any]) -> dict[str, float]:
    """Return an entry's totals for MLflow, whose names allow few marks."""
    metrics: dict[str, float] = {}
    for column, found in entry.get("attribute_inference", {}).items():
        stem = "attribute_inference/" + re.sub(r"[^\w-]", "_", column)[:100]
        while f"{stem}/gap" in metrics:
            stem += "_"
        metrics |= {f"{stem}/{name}": found[name] for name in _TOTALS}
        metrics[f"{stem}/gap_low"], metrics[f"{stem}/gap_high"] = found["gap_interval"]
    return metrics


def _models(screening: int) -> int:
    """The interval needs three blocks at least."""
    return int(np.clip(-(-screening // BLOCK) * BLOCK, _FEWEST_MODELS, _MOST_MODELS))


def _sample(prepared: Prepared, rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    """Return about `most` of those rows, if there are more, by taking whole clusters."""
    cluster = prepared.clusters(rows)
    queue = rng.permutation(cluster.max() + 1)
    if len(queue) < _FEWEST_PEOPLE:
        raise InputError(
            f"--sensitive needs {_FEWEST_PEOPLE} people who are no copies of each other, and the "
            f"census has {len(queue)}"
        )
    count = np.count_nonzero(np.bincount(cluster)[queue].cumsum() <= most)
    return rows[np.isin(cluster, queue[: max(count, _FEWEST_PEOPLE)])]


def _donors(rows: Rows, kinds: Kinds, rng: np.random.Generator) -> Rows:
    """Return a row of each kind for each row, as (rows, kinds). Of its own kind, that is itself."""
    pools = (rows[kinds.of_row == number] for number in range(len(kinds.names)))
    donors = np.column_stack([rng.choice(pool, len(rows)) for pool in pools])
    donors[np.arange(len(rows)), kinds.of_row] = rows
    return donors


def _imputed(inputs: NDArray[Any], kind: Rows, fold: Rows) -> Floats:
    """Return each kind's log-odds, as (rows, kinds), from trees that never saw the row's fold.

    This is the baseline that Jayaraman and Evans 2022 ask for: most attacks do no better.
    """
    import xgboost

    logits = np.tile(np.log(np.bincount(kind) / len(kind)), (len(kind), 1))
    # Zeros count as absent, which makes one-hot rows much faster.
    table = xgboost.DMatrix(inputs, kind, base_margin=logits, missing=0, nthread=1)
    settings = _TREES | {"num_class": logits.shape[1]}
    for each in np.unique(fold):
        trees = xgboost.train(settings, table.slice(np.flatnonzero(fold != each)), _ROUNDS)
        own = np.flatnonzero(fold == each)
        logits[own] = trees.predict(table.slice(own), output_margin=True)
    return logits
