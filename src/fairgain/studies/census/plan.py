"""What a census tells its user before it trains, and how it fits its limits."""

import math

from fairgain.audit.census.contrasts import BLOCK
from fairgain.audit.group_risk import group_ceiling
from fairgain.progress import Progress
from fairgain.report.census.wording import about_census
from fairgain.shards.runner import Runner
from fairgain.studies.audit.estimate import OUTCOME_BYTES
from fairgain.studies.audit.plan import (
    certified_ceiling,
    describe_claims,
    describe_limit,
    evidence_of,
    limit_of,
)
from fairgain.studies.census.budget import fewest_models, other_seconds, within_minutes
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.describe import census_facts
from fairgain.studies.census.group import CERTIFICATES, group_alpha
from fairgain.studies.census.setup import FEW_GAMES, Census, read_census
from fairgain.studies.costs import describe_costs, rehearsing
from fairgain.studies.limits import Evidence, Limit, refuse_unreachable_unfairness
from fairgain.studies.setting import Setting

_LOGGED_BYTES = 6
"""For each model and row, in the compressed table of outcomes."""


def describe_census(census: Census) -> list[str]:
    study, settings, facts = census.study, len(census.settings), census_facts(census)
    models = math.ceil(census.models / BLOCK) * BLOCK
    lines = [
        about_census(facts),
        *(f"Note: {note}." for note in facts["notes"]),
        f"Screening: {models:,} models for each of {settings} setting(s) estimate everyone's risk.",
    ]
    if controls := [f"{each.name} at σ = {each.level:g}" for each in census.controls]:
        lines.append(f"To compare with, plain DP-SGD is screened too: {', '.join(controls)}.")
    if census.attributes:
        lines.append(census.attributes.plan(models))
    provable = math.inf
    if census.confirm:
        evidence, games = _evidence(census), study.game.games
        alone = certified_ceiling(study, evidence.users, CERTIFICATES * settings, guessing=True)
        together = group_ceiling(games * evidence.users, study.audit.delta, group_alpha(census))
        provable = max(alone, together)
        lines += [
            f"Confirming: the {census.confirm:,} worst off then play {games:,} games for each "
            f"setting, {_reach(alone, together)}.",
            *describe_limit(_limit(census), evidence, games),
            *_cheaper(census),
        ]
    titled = [Setting(each.title, each.learner) for each in census.settings]
    return [*lines, *describe_claims(census.prepared, titled, study.audit, provable)]


def _reach(alone: float, together: float) -> str:
    """Return what the games can certify, from the ceilings of one person and of the group."""
    if alone:
        return (
            f"which can certify a risk of about {alone:.2f} at most for one person, and "
            f"{together:.2f} for them as a group"
        )
    if together:
        return (
            "which are too few to certify any one person, but can certify a risk of about "
            f"{together:.2f} at most for them as a group"
        )
    return "which are too few to certify anything"


def _cheaper(census: Census) -> list[str]:
    """Return the ways to train less, unless the census is as small already."""
    models, games = fewest_models(census), census.study.game.games
    usual, cheap = math.ceil(census.models / BLOCK) * BLOCK + games, models + FEW_GAMES
    if usual < 4 * cheap:
        return []
    lines = ["--confirm 0 skips those games, and --minutes N fits the census into that time."]
    if not _limit(census):  # A gate needs its games.
        lines.append(
            f"If training is slow, --models {models} --games {FEW_GAMES} trains {cheap} models "
            f"for each setting in place of {usual:,}, and certifies the worst off only as a group."
        )
    return lines


def plan_census(config: CensusConfig, progress: Progress) -> list[str]:
    """Return the plan, with its costs.

    Nothing is written. Who will be confirmed is not known yet, so all of their games count as still
    to train.
    """
    return plan_of(read_census(config, progress), config, progress)


def plan_of(census: Census, config: CensusConfig, progress: Progress) -> list[str]:
    with rehearsing(config, progress) as runner:
        census = sized_census(census, config, runner, save=False)
        jobs, study = census.screening_jobs(runner), census.study
        logged = _LOGGED_BYTES * len(census.prepared.split.base) * sum(job.models for job in jobs)
        jobs += census.attribute_jobs(runner)
        jobs += census.stand_in_jobs(runner)
        logged += OUTCOME_BYTES * len(census.settings) * study.game.games * census.confirm
        costs = describe_costs(config, runner.missing(jobs), runner, other_seconds(census), logged)
    return [*describe_census(census), *costs]


def sized_census(census: Census, config: CensusConfig, runner: Runner, *, save: bool) -> Census:
    """Return the census that fits --minutes, with enough games to test its limits."""
    if not census.confirm or not (limit := _limit(census)):
        return within_minutes(census, config, runner, save=save)
    evidence = _evidence(census)
    refuse_unreachable_unfairness(census.study.audit, evidence.users)
    census = within_minutes(census, config, runner, save=save)
    fixed = "games" in config.model_fields_set or config.minutes is not None
    games = evidence.enough_games(limit, census.study.game.games, fixed=fixed)
    return census.sized(census.models, games)


def _limit(census: Census) -> Limit | None:
    return limit_of(census.study, [(census.prepared, each.learner) for each in census.settings])


def _evidence(census: Census) -> Evidence:
    users = census.confirm + len(census.prepared.canaries)
    return evidence_of(census.study, users, CERTIFICATES * len(census.settings), guessing=True)
