"""What the user is told before anything trains."""

from collections.abc import Iterable, Iterator

from fairgain.audit import analysis
from fairgain.audit.attacks import ATTACKS
from fairgain.audit.bounds import largest_risk
from fairgain.audit.config import Accounting
from fairgain.errors import InputError
from fairgain.game.designs import GAMES
from fairgain.learners.protocol import Learner
from fairgain.learners.registry import learner_type
from fairgain.privacy.guarantee import Claimed, unit_of
from fairgain.progress import Progress
from fairgain.report.wording import about_rows, meaning, upper
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.learners import settings_for
from fairgain.studies.audit.manifest import Tuning
from fairgain.studies.audit.select import stand_ins
from fairgain.studies.audit.study import Study, read_prepared
from fairgain.studies.limits import Evidence, Limit, hardest_limit, refuse_unreachable_unfairness
from fairgain.studies.prepare import NO_ROWS, Prepared
from fairgain.studies.setting import Setting
from fairgain.summaries import as_json


def read_audit(config: AuditConfig, progress: Progress) -> tuple[Prepared, Study]:
    """Return an audit's data, and its study with enough games for its limits."""
    prepared, study = read_prepared(config, progress)
    return prepared, with_enough_games(study, [prepared], fixed="games" in config.model_fields_set)


def describe_plan(prepared: Prepared, study: Study, tunings: list[Tuning]) -> list[str]:
    training = prepared.job_data(users=stand_ins(prepared, study), test=NO_ROWS).training
    facts, audit = study.facts(prepared, training, study.game), study.audit
    games, users = study.game.games, study.users.count + study.users.canaries
    settings = settings_for(prepared, study, tunings)
    models = sum(GAMES[study.game_of(each.name).kind].models(games, users) for each in settings)
    ceiling = largest_risk(games, audit.delta, audit.confidence)
    provable = certified_ceiling(study, users, len(settings))
    return [
        about_rows(facts.model_dump()),
        *(f"Note: {note}." for note in facts.notes),
        f"{games:,} games on {users:,} users for each of {len(settings)} setting(s): "
        f"{models:,} shadow models.",
        *_rebalancing(study, settings),
        f"The largest risk that {games:,} games can show is about {ceiling:.2f} "
        f"({provable:.2f} certified over the whole audit).",
        *describe_limit(
            limit_of(study, [(prepared, each.learner) for each in settings]),
            evidence_of(study, users, len(settings)),
            games,
        ),
        *describe_claims(prepared, settings, audit, provable),
    ]


def with_enough_games(study: Study, datasets: list[Prepared], *, fixed: bool) -> Study:
    """Return the study with the games that its limits need, unless the user has `fixed` them."""
    declares = any(learner_type(study.kind(name)).declares for name in study.learners)
    if not (declares or hardest_limit(study.audit)):  # Solving for levels would only take time.
        return study
    users = study.users.count + study.users.canaries
    refuse_unreachable_unfairness(study.audit, users)
    settings = [(data, each.learner) for data in datasets for each in settings_for(data, study, [])]
    if not (limit := limit_of(study, settings)):
        return study
    evidence = evidence_of(study, users, len(settings))
    games = evidence.enough_games(limit, study.game.games, fixed=fixed)
    return study.model_copy(update={"game": study.game.model_copy(update={"games": games})})


def limit_of(study: Study, settings: Iterable[tuple[Prepared, Learner]]) -> Limit | None:
    """Return the hardest of the study's gates and of the ε that its learners declare."""
    declared = [
        _usual_epsilon(data, learner, study.audit)
        for data, learner in settings
        if learner.declares and data.claim(learner, study.audit)
    ]
    return hardest_limit(study.audit, declared)


def _usual_epsilon(prepared: Prepared, learner: Learner, terms: Accounting) -> float:
    """Return the declared ε that a usual user is held to. A canary has no copies."""
    rows = 1 if len(prepared.canaries) else prepared.usual_copies
    if claim := prepared.facts().claim_for_rows(learner, terms, rows):
        return claim.epsilon
    raise InputError(
        f"most rows of {prepared.name} leave with their copies, and the declared ε gives no bound "
        f"for {rows} rows together at δ = {terms.delta:g}; test it with --unit record or --canaries"
    )


def evidence_of(study: Study, users: int, settings: int, *, guessing: bool = False) -> Evidence:
    audit = study.audit
    return Evidence(audit, users, settings * len(audit.defenses) * len(audit.attacks), guessing)


def describe_limit(limit: Limit | None, evidence: Evidence, games: int) -> Iterator[str]:
    if limit:
        needed = evidence.games_needed(limit)
        yield f"To be able to fail, {limit.name} needs {needed:,} games. It gets {games:,}."


def certified_ceiling(study: Study, users: int, settings: int, *, guessing: bool = False) -> float:
    """Return what a perfect attack could certify over the whole audit."""
    audit, games = study.audit, study.game.games
    counted = games // 2 if all(ATTACKS[name].fitted for name in audit.attacks) else games
    bounds = users * settings * len(audit.defenses) * len(audit.attacks)
    return analysis.ceiling(counted, audit, bounds, guessing=guessing)


def describe_claims(
    prepared: Prepared, settings: list[Setting], terms: Accounting, provable: float
) -> Iterator[str]:
    """Yield a line for each setting's claimed ε.

    `provable` is the largest risk that the games can certify.
    """
    shape, classes = prepared.dataset.features.shape[1:], prepared.dataset.outputs
    for name, learner in {each.name: each.learner for each in settings}.items():
        if caveat := learner.caveat(shape, classes):
            yield f"Note: {name} {caveat}."
    yield f"Claimed ε of one model, per {unit_of(prepared.rows_per_unit)}:"
    for setting in settings:
        name, learner = setting.name, setting.learner
        claim = prepared.claim(learner, terms)
        if claim is None:
            yield f"  {name}: none"
            continue
        beyond = ", more than these games could contradict" if claim.epsilon >= provable else ""
        yield (
            f"  {name}, {learner.level_name} {learner.level:g}: "
            f"{upper(claim.epsilon)} at δ = {claim.delta:g}{beyond}. "
            f"{meaning(as_json(Claimed.of(claim)))}"
        )


def _rebalancing(study: Study, settings: list[Setting]) -> Iterator[str]:
    if count := sum(study.rebalance.covers(each.name, each.learner.level) for each in settings):
        games = sum(study.rebalance.rounds(study.game.games).values())
        yield f"Rebalancing plays {games:,} more games for each of {count} setting(s)."
