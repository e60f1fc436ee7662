"""Who loses money or rights when counts are released with noise, in one call."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from fairgain.commands.decide.config import AllotConfig, ThresholdConfig
from fairgain.commands.decide.describe import Described, describe_allotment, describe_threshold
from fairgain.commands.decide.result import DecisionResult
from fairgain.commands.decide.source import Source
from fairgain.commands.executor import Workspace, command
from fairgain.commands.result import provenance
from fairgain.decisions.allotment import Allotment
from fairgain.decisions.parsing import parse_rule, spelled_out
from fairgain.decisions.rules import columns_of, has_closed_form
from fairgain.decisions.sampling import Sampler
from fairgain.errors import InputError
from fairgain.privacy.counts import CountRelease, release_counts
from fairgain.progress import Progress


@command(AllotConfig)
def run_allot(config: AllotConfig, workspace: Workspace) -> DecisionResult:
    """Measure the bias of each entity's share of a budget that is divided by noisy counts.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_allot("counts.csv", count="children", epsilon=0.1)
        >>> losers = result.entities.nsmallest(5, "bias")
    """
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

    return _decide({"decision": "allot"}, source, 1, describe, workspace)


@command(ThresholdConfig)
def run_threshold(config: ThresholdConfig, workspace: Workspace) -> DecisionResult:
    """Measure each entity's chance of a wrong decision by a rule that reads noisy counts.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_threshold("counts.csv", rule="people >= 100", epsilon=0.1)
        >>> least_sure = result.entities.nlargest(5, "error")
    """
    source = Source(config)
    rule = parse_rule(config.rule, lambda name: source.table.find(name, "the rule's column"))
    counts = {name: source.counts(name) for name in columns_of(rule)}

    def describe(release: CountRelease, sampler: Sampler) -> Iterable[Described]:
        confidence = config.confidence
        yield describe_threshold(source.entities, rule, counts, release, sampler, confidence)

    head = {"decision": "threshold", "rule": spelled_out(config.rule)}
    return _decide(head, source, len(counts), describe, workspace, quiet=has_closed_form(rule))


def _decide(
    head: dict[str, str],
    source: Source,
    columns: int,
    describe: Callable[[CountRelease, Sampler], Iterable[Described]],
    workspace: Workspace,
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
    about = {"settings": config.choices, "data": [source.facts()], "results": list(entries)}
    return DecisionResult(
        provenance(config.name) | head | about, pd.concat(tables, ignore_index=True)
    )
