"""Who loses money or rights when counts are released with noise, in one call."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from fairgain.decisions.allotment import Allotment
from fairgain.decisions.parsing import parse_rule, spelled_out
from fairgain.decisions.rules import columns_of, has_closed_form
from fairgain.decisions.sampling import Sampler
from fairgain.errors import InputError
from fairgain.privacy.counts import CountRelease, release_counts
from fairgain.progress import Progress
from fairgain.studies.decide.config import AllotConfig, ThresholdConfig
from fairgain.studies.decide.describe import Described, describe_allotment, describe_threshold
from fairgain.studies.decide.result import DecisionResult
from fairgain.studies.decide.source import Source
from fairgain.studies.decide.summary import DecisionSummary
from fairgain.studies.result import provenance
from fairgain.studies.workspace import Workspace
from fairgain.summaries import as_json


def allot(config: AllotConfig, workspace: Workspace) -> DecisionResult:
    """Return the bias of each entity's share."""
    source = Source(config)
    counts = source.counts(config.count)
    weights = np.ones_like(counts) if config.weight is None else source.weights(config.weight)
    if len(counts) < 2:
        raise InputError("the table has one entity, but an allotment needs at least two")
    if weights @ counts < 1e-100:
        what = "counts" if config.weight is None else "weighted counts"
        raise InputError(f"the {what} are all 0, so no entity has a share")
    if len(source.columns) == 1 and config.weight is not None:
        raise InputError("the weights count as public, so they cannot be the counts themselves")

    def describe(release: CountRelease, sampler: Sampler) -> Iterable[Described]:
        allotment = Allotment(counts, weights, release)
        return describe_allotment(source.entities, allotment, sampler, config)

    return _decide("allot", source, 1, describe, workspace)


def decide_by_rule(config: ThresholdConfig, workspace: Workspace) -> DecisionResult:
    """Return each entity's chance of a wrong decision."""
    source = Source(config)
    rule = parse_rule(config.rule, lambda name: source.table.find(name, "the rule's column"))
    counts = {name: source.counts(name) for name in columns_of(rule)}

    def describe(release: CountRelease, sampler: Sampler) -> Iterable[Described]:
        confidence = config.confidence
        yield describe_threshold(source.entities, rule, counts, release, sampler, confidence)

    spelled, quiet = spelled_out(config.rule), has_closed_form(rule)
    return _decide("threshold", source, len(counts), describe, workspace, rule=spelled, quiet=quiet)


def _decide(
    decision: str,
    source: Source,
    columns: int,
    describe: Callable[[CountRelease, Sampler], Iterable[Described]],
    workspace: Workspace,
    *,
    rule: str | None = None,
    quiet: bool = False,
) -> DecisionResult:
    config = source.config
    per_person = config.counts_per_person or columns
    releases = [
        release_counts(config.noise, each, config.delta, per_person) for each in config.epsilon
    ]
    workspace.begin()
    progress = Progress(quiet=True) if quiet else workspace.progress
    with progress.task("Pairs of draws", config.pairs * len(releases)) as advance:
        sampler = Sampler(config.pairs, config.seed, advance)
        entries, tables = zip(
            *(each for one in releases for each in describe(one, sampler)), strict=True
        )
    summary = DecisionSummary(
        decision=decision,
        rule=rule,
        settings=config.choices,
        data=[source.facts()],
        results=list(entries),
    )
    entities = pd.concat(tables, ignore_index=True)
    return DecisionResult(provenance(config.name) | as_json(summary), entities)
