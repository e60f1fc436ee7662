"""What the user is told before anything trains."""

from fairgain.audit.band import largest_certified_risk
from fairgain.audit.bounds import largest_risk
from fairgain.report.wording import about_rows
from fairgain.studies.manifest import Tuning
from fairgain.studies.play import data_facts, learners_for
from fairgain.studies.prepare import Prepared
from fairgain.studies.study import Study


def describe_plan(prepared: Prepared, study: Study, tunings: list[Tuning]) -> list[str]:
    facts, game, audit = data_facts(prepared, study), study.game, study.audit
    learners = learners_for(prepared, study, tunings)
    models = len(learners) * game.membership.models(game.games, study.users.count)
    ceiling = largest_risk(game.games, audit.delta, audit.confidence)
    provable = largest_certified_risk(game.games, audit.delta, audit.confidence)
    lines = [
        about_rows(facts.model_dump()),
        *(f"Note: {note}." for note in facts.notes),
        f"{game.games:,} {game.kind} games on {study.users.count:,} users for each of "
        f"{len(learners)} setting(s): {models:,} shadow models.",
        f"The largest risk that {game.games:,} games can show is about {ceiling:.2f} "
        f"({provable:.2f} certified).",
        f"Claimed ε of one model, per record, at δ = {audit.delta:g}:",
    ]
    for name, learner in learners:
        epsilon = learner.guarantee(facts.train_size, audit.delta).epsilon
        beyond = ", more than these games could contradict" if epsilon >= provable else ""
        lines.append(f"  {name}, {learner.level_name} {learner.level:g}: {epsilon:,.2f}{beyond}")
    return lines
