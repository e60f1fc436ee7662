"""Who loses money or rights when counts are released with noise, in one call."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgain.commands.decide.config import AllotConfig, ThresholdConfig
from fairgain.commands.decide.describe import Described, describe_allotment, describe_threshold
from fairgain.commands.decide.source import Source
from fairgain.commands.decide.track import decision_runs
from fairgain.commands.result import Result, provenance, refuse_other_results
from fairgain.config import without_none
from fairgain.data.given import Given
from fairgain.decisions.allotment import Allotment
from fairgain.decisions.parsing import parse_rule, spelled_out
from fairgain.decisions.rules import columns_of, has_closed_form
from fairgain.decisions.sampling import Sampler
from fairgain.errors import InputError
from fairgain.files import Folder, exclusive, write_csv, write_json
from fairgain.privacy.counts import CountRelease
from fairgain.progress import Progress
from fairgain.report.decisions import write_decision_page
from fairgain.tracking.store import open_tracker


@dataclass(frozen=True)
class DecisionResult(Result):
    """It is computed from the true counts and is not differentially private."""

    entities: pd.DataFrame
    """As in entities.csv: all the entities for each of the summary's results, in their order."""


def run_allot(
    data: Given, *, out: Folder = None, track: bool = True, progress: bool = True, **options: Any
) -> DecisionResult:
    """Measure the bias of each entity's share of a budget that is divided by noisy counts.

    `options` are those of `fairgain decide allot`. Without `out`, nothing is kept.
    """
    settings = AllotConfig.parse(without_none(options))
    source = Source(data, settings)
    counts = source.counts(settings.count)
    weights = np.ones_like(counts) if settings.weight is None else source.weights(settings.weight)
    if len(counts) < 2:
        raise InputError("the table has one entity, but an allotment needs at least two")
    if weights @ counts < 1e-100:
        what = "counts" if settings.weight is None else "weighted counts"
        raise InputError(f"the {what} are all 0, so no entity has a share")
    if len(source.columns) == 1 and settings.weight is not None:
        raise InputError("the weights count as public, so they cannot be the counts themselves")

    def describe(release: CountRelease, sampler: Sampler) -> Iterable[Described]:
        allotment = Allotment(counts, weights, release)
        return describe_allotment(source.entities, allotment, sampler, settings)

    head = {"decision": "allot"}
    return _study(head, source, settings.releases(1), describe, out, track, progress)


def run_threshold(
    data: Given, *, out: Folder = None, track: bool = True, progress: bool = True, **options: Any
) -> DecisionResult:
    """Measure each entity's chance of a wrong decision by a rule that reads noisy counts.

    `options` are those of `fairgain decide threshold`. Without `out`, nothing is kept.
    """
    settings = ThresholdConfig.parse(without_none(options))
    source = Source(data, settings)
    rule = parse_rule(settings.rule, lambda name: source.table.find(name, "the rule's column"))
    counts = {name: source.counts(name) for name in columns_of(rule)}

    def describe(release: CountRelease, sampler: Sampler) -> Iterable[Described]:
        confidence = settings.confidence
        yield describe_threshold(source.entities, rule, counts, release, sampler, confidence)

    head = {"decision": "threshold", "rule": spelled_out(settings.rule)}
    shown = progress and not has_closed_form(rule)
    return _study(head, source, settings.releases(len(counts)), describe, out, track, shown)


def _study(
    head: dict[str, str],
    source: Source,
    releases: list[CountRelease],
    describe: Callable[[CountRelease, Sampler], Iterable[Described]],
    out: Folder,
    track: bool,
    progress: bool,
) -> DecisionResult:
    settings, shown = source.settings, Progress(quiet=not progress)
    command = f"decide {head['decision']}"
    refuse_other_results(out, command)
    with exclusive(Path(out)) if out else nullcontext():
        with shown.task("Pairs of draws", settings.pairs * len(releases)) as advance:
            sampler = Sampler(settings.pairs, settings.seed, advance)
            found = [each for release in releases for each in describe(release, sampler)]
        summary = provenance(command) | head | {"settings": settings.model_dump(mode="json")}
        summary |= {"data": [source.facts()], "results": [entry for entry, _ in found]}
        tables = [table for _, table in found]
        result = DecisionResult(summary, pd.concat(tables, ignore_index=True))
        if out:
            write_csv(Path(out, "entities.csv"), result.entities)
            write_json(Path(out, "summary.json"), summary)
            write_decision_page(summary, tables, Path(out, "report.html"))
        if out and track:
            with open_tracker() as tracker:
                tracker.log(f"{source.name}/{head['decision']}", decision_runs(Path(out)))
    return result
