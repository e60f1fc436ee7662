"""What the user is told before anything trains."""

from collections.abc import Iterator

from fairgain.audit.attacks import ATTACKS
from fairgain.audit.band import largest_certified_risk
from fairgain.audit.bounds import largest_risk
from fairgain.commands.audit.learners import learners_for
from fairgain.commands.audit.manifest import Tuning
from fairgain.commands.audit.study import Study
from fairgain.commands.gates import unreachable_gate
from fairgain.commands.prepare import Prepared
from fairgain.game.designs import GAMES
from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import unit_of
from fairgain.report.wording import about_rows


def describe_plan(prepared: Prepared, study: Study, tunings: list[Tuning]) -> list[str]:
    facts, audit = study.facts(prepared), study.audit
    games, users = study.game.games, study.users.count
    learners = learners_for(prepared, study, tunings)
    models = sum(GAMES[study.game_of(name).kind].models(games, users) for name, _ in learners)
    ceiling = largest_risk(games, audit.delta, audit.confidence)
    counted = games // 2 if all(ATTACKS[name].fitted for name in audit.attacks) else games
    bounds = users * len(learners) * len(audit.defenses) * len(audit.attacks)
    provable = largest_certified_risk(counted, audit.delta, audit.confidence, bounds)
    unit = unit_of(facts.rows_per_unit)
    lines = [
        about_rows(facts.model_dump()),
        *(f"Note: {note}." for note in facts.notes),
        f"{games:,} games on {users:,} users for each of {len(learners)} setting(s): "
        f"{models:,} shadow models.",
        *_rebalancing(study, learners),
        f"The largest risk that {games:,} games can show is about {ceiling:.2f} "
        f"({provable:.2f} certified over the whole audit).",
        *(f"Note: {note}." for note in unreachable_gate(audit, provable)),
        *_caveats(prepared, dict(learners)),
        f"Claimed ε of one model, per {unit}:",
    ]
    for name, learner in learners:
        if (claim := learner.guarantee(facts.train_size, audit.delta, facts.rows_per_unit)) is None:
            lines.append(f"  {name}: none")
            continue
        beyond = ", more than these games could contradict" if claim.epsilon >= provable else ""
        lines.append(
            f"  {name}, {learner.level_name} {learner.level:g}: "
            f"{claim.epsilon:,.2f} at δ = {claim.delta:g}{beyond}"
        )
    return lines


def _rebalancing(study: Study, learners: list[tuple[str, Learner]]) -> Iterator[str]:
    if count := sum(study.rebalance.covers(name, learner.level) for name, learner in learners):
        games = sum(study.rebalance.rounds(study.game.games).values())
        yield f"Rebalancing plays {games:,} more games for each of {count} setting(s)."


def _caveats(prepared: Prepared, learners: dict[str, Learner]) -> Iterator[str]:
    shape, classes = prepared.dataset.features.shape[1:], len(prepared.dataset.classes)
    for name, learner in learners.items():
        if caveat := learner.caveat(shape, classes):
            yield f"Note: {name} {caveat}."
