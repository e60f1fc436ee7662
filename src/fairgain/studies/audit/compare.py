"""The paper's check of the multi-sample game against the one-sample game (its table 5)."""

import numpy as np

from fairgain.audit.defenses import Defense
from fairgain.audit.outcomes import Outcomes
from fairgain.audit.resampling import interval_around, jackknife
from fairgain.audit.risk import ThresholdAttack, as_sides
from fairgain.game.config import GameConfig
from fairgain.game.record import GameRecord
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store
from fairgain.studies.audit.manifest import Comparison, PlayedSetting, Selection
from fairgain.studies.audit.play import game_job
from fairgain.studies.audit.study import Study
from fairgain.studies.prepare import Prepared, generator


def compare_games(
    prepared: Prepared,
    selection: Selection,
    setting: PlayedSetting,
    played: Store,
    study: Study,
    runner: Runner,
) -> Comparison:
    """Return the risk of the least accurate user in a setting's games, and in as many of their
    own."""
    user, learner = selection.least_accurate, setting.learner
    game = GameConfig(game="one-sample", games=setting.game.games)
    row = np.array([selection.rows[user]])
    data = prepared.job_data(users=row, test=prepared.split.test)
    job = game_job(data, learner, game, "compare", study, runner)
    runner.complete([job], f"compare {setting.label}")
    together = setting.record(played)
    alone = GameRecord(
        runner.store.load(job.stored), game, together.users[[user]], together.labels[[user]]
    )
    risks, deviations, alpha = {}, [], study.audit.alpha
    rng = generator(study.seed, "compare")
    for name, record, own in (("one_sample", alone, [0]), ("multi_sample", together, [user])):
        seen = record.outcomes(Defense())
        theirs = Outcomes(seen.member[:, own], seen.score[:, own], seen.correct[:, own])
        attack, sides = (
            ThresholdAttack(theirs.score, delta=study.audit.delta),
            as_sides(theirs.member),
        )
        [risks[name]] = attack.risk(sides, alpha)
        [risks[f"{name}_certified"]] = attack.risk_certified(sides, alpha)
        deviations.append(jackknife(theirs, attack, alpha, rng).mean_risk)
    difference = float(risks["multi_sample"] - risks["one_sample"])
    return Comparison(
        dataset=prepared.name,
        learner=setting.name,
        level=learner.level,
        level_name=learner.level_name,
        user=setting.users[user],
        games=game.games,
        stored=job.stored,
        difference_interval=interval_around(difference, deviations[1] - deviations[0], alpha),
        **risks,
    )
