"""From a privacy target to a level of noise, in one call."""

from functools import partial
from typing import Any

from fairgain.commands.audit.result import AuditResult
from fairgain.commands.calibrate.bench import Bench
from fairgain.commands.calibrate.command import train_command, train_keywords
from fairgain.commands.calibrate.config import CalibrateConfig
from fairgain.commands.calibrate.result import CalibrationResult
from fairgain.commands.calibrate.risk import Ladder
from fairgain.commands.calibrate.setup import levels_around, read_calibration
from fairgain.commands.calibrate.tuning import tune
from fairgain.commands.census.runs import CONFIRM
from fairgain.commands.doubts import about_clusters, doubts
from fairgain.commands.executor import Workspace, command
from fairgain.commands.result import provenance
from fairgain.data.given import source_of
from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import figures_of
from fairgain.shards.store import Store


@command(CalibrateConfig)
def run_calibrate(config: CalibrateConfig, workspace: Workspace) -> CalibrationResult:
    """Find the least noise that guarantees `max_advantage`, or at which a census shows nobody's
    risk above `max_risk`. With `trials`, the other settings are tuned too, which no ε covers.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_calibrate("table.csv", label="income", max_advantage=0.2)
        >>> keywords = result.summary["results"][0]["train_keywords"]
    """
    census = read_calibration(config, workspace.progress)
    prepared, subject = census.prepared, census.subjects[0]
    bench, facts = Bench(census, config, workspace.runner(config)), prepared.facts().model_dump()
    workspace.begin(*(f"Note: {note}." for note in facts["notes"]))
    games: AuditResult | None = None
    if limit := config.max_advantage:
        learner, trials = tune(
            bench, subject.learner, lambda each: each.within("advantage", limit, bench.claim)
        )
        around = levels_around(learner, bench)
        tried = {each.level: dict[str, Any]() for each in (learner, *around)}
    else:
        ladder, trials = _tuned_ladder(bench, subject.learner)
        rung, games = ladder.confirmed(Store(workspace.folder / CONFIRM / "shards"))
        learner = ladder.rungs[rung]
        tried = {
            ladder.rungs[n].level: {
                "risk_estimate_high": high,
                "risk_certified": ladder.certified.get(n),
            }
            for n, (_, high) in ladder.screened.items()
        }

    learners = [learner.at_level(level) for level in tried if level]
    baseline = learner.without_privacy()
    utilities = bench.utilities([*learners, *filter(None, [baseline])], "accuracy")
    levels = [
        {"level": each.level, **figures_of(bench.claim(each)), **found, **tried[each.level]}
        for each, found in zip(learners, utilities, strict=False)
    ]
    tuned: dict[str, Any] = next((each["settings"] for each in trials if each["chosen"]), {})
    keywords = train_keywords(config, subject.name, bench.claim(learner).advantage, tuned)
    size = len(prepared.split.base)
    entry = {
        "dataset": prepared.name,
        "learner": subject.name,
        "method": config.method or learner.method_name,
        "level_name": learner.level_name,
        **next(each for each in levels if each["level"] == learner.level),
        **config.model_dump(include={"max_advantage", "max_risk", "delta", "confidence"}),
        "epsilon_unit": prepared.unit,
        "epsilon_scope": bench.claim(learner).scope(size),
        "train_size": size,
        "rows": len(prepared.dataset),
        "baseline": utilities[-1] if baseline else None,
        "majority_accuracy": prepared.majority_accuracy(prepared.split.base),
        "levels": sorted(levels, key=lambda each: -each["epsilon_upper"]),
        "trials": trials,
        "settings": learner.model_dump(),
        "train_keywords": keywords,
        "train_command": train_command(source_of(config.data), keywords),
    }
    if games:
        entry |= {
            key: games.summary["results"][0][key] for key in ("games", "users", "certified_ceiling")
        }
    facts["majority_accuracy"] = entry["majority_accuracy"]
    notes = doubts([facts], [entry | {"defense": "none"}])
    if games:
        notes += about_clusters(games.summary["results"])
    found = {"data": [facts], "notes": notes, "results": [entry]}
    return CalibrationResult(provenance(config.name) | found, games)


def _tuned_ladder(bench: Bench, start: Learner) -> tuple[Ladder, list[dict[str, Any]]]:
    """Settings are compared at the ε that the defaults need. Other settings carry other risks at
    that ε, so the search is then run again."""
    limit = bench.config.max_risk or 0
    ladder = Ladder(bench, start, limit)
    epsilon = bench.claim(ladder.rungs[ladder.lowest()]).epsilon
    solved = partial(bench.census.prepared.with_epsilon, epsilon=epsilon, terms=bench.config)
    best, trials = tune(bench, start, solved)
    unchanged = best.at_level(1) == start.at_level(1)
    return ladder if unchanged else Ladder(bench, best, limit), trials
