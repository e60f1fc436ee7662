"""What the user is told before anything trains."""

from collections.abc import Iterator

from fairgain.audit import analysis
from fairgain.audit.attacks import ATTACKS
from fairgain.audit.bounds import largest_risk
from fairgain.audit.config import Accounting
from fairgain.commands.audit.learners import learners_for
from fairgain.commands.audit.manifest import Tuning
from fairgain.commands.audit.select import stand_ins
from fairgain.commands.audit.study import Study
from fairgain.commands.gates import unreachable_gate
from fairgain.commands.prepare import NO_ROWS, Prepared
from fairgain.game.designs import GAMES
from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import figures_of, unit_of
from fairgain.report.wording import about_rows, meaning, upper


def describe_plan(prepared: Prepared, study: Study, tunings: list[Tuning]) -> list[str]:
    training = prepared.job_data(users=stand_ins(prepared, study), test=NO_ROWS).training
    facts, audit = study.facts(prepared, training, study.game), study.audit
    games, users = study.game.games, study.users.count + study.users.canaries
    learners = learners_for(prepared, study, tunings)
    models = sum(GAMES[study.game_of(name).kind].models(games, users) for name, _ in learners)
    ceiling = largest_risk(games, audit.delta, audit.confidence)
    provable = certified_ceiling(study, users, len(learners))
    return [
        about_rows(facts.model_dump()),
        *(f"Note: {note}." for note in facts.notes),
        f"{games:,} games on {users:,} users for each of {len(learners)} setting(s): "
        f"{models:,} shadow models.",
        *_rebalancing(study, learners),
        f"The largest risk that {games:,} games can show is about {ceiling:.2f} "
        f"({provable:.2f} certified over the whole audit).",
        *(f"Note: {note}." for note in unreachable_gate(audit, provable)),
        *describe_claims(prepared, learners, audit, provable),
    ]


def certified_ceiling(study: Study, users: int, settings: int, *, guessing: bool = False) -> float:
    """What a perfect attack could certify over the whole audit."""
    audit, games = study.audit, study.game.games
    counted = games // 2 if all(ATTACKS[name].fitted for name in audit.attacks) else games
    bounds = users * settings * len(audit.defenses) * len(audit.attacks)
    return analysis.ceiling(counted, audit, bounds, guessing=guessing)


def describe_claims(
    prepared: Prepared, learners: list[tuple[str, Learner]], terms: Accounting, provable: float
) -> Iterator[str]:
    """`provable` is the largest risk that the games can certify."""
    shape, classes = prepared.dataset.features.shape[1:], prepared.dataset.outputs
    for name, learner in dict(learners).items():
        if caveat := learner.caveat(shape, classes):
            yield f"Note: {name} {caveat}."
    yield f"Claimed ε of one model, per {unit_of(prepared.rows_per_unit)}:"
    for name, learner in learners:
        claim = prepared.claim(learner, terms)
        if claim is None:
            yield f"  {name}: none"
            continue
        beyond = ", more than these games could contradict" if claim.epsilon >= provable else ""
        yield (
            f"  {name}, {learner.level_name} {learner.level:g}: "
            f"{upper(claim.epsilon)} at δ = {claim.delta:g}{beyond}. {meaning(figures_of(claim))}"
        )


def _rebalancing(study: Study, learners: list[tuple[str, Learner]]) -> Iterator[str]:
    if count := sum(study.rebalance.covers(name, learner.level) for name, learner in learners):
        games = sum(study.rebalance.rounds(study.game.games).values())
        yield f"Rebalancing plays {games:,} more games for each of {count} setting(s)."
