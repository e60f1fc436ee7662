"""Fitting a weight for each audited user, and playing fresh games with the weights."""

from dataclasses import replace

import numpy as np

from fairgain.audit.config import Bounds
from fairgain.audit.defenses import Defense
from fairgain.audit.gain import gain
from fairgain.audit.response import Played, simulate_response
from fairgain.audit.weights import choose_weights
from fairgain.shards.job import Job
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store
from fairgain.studies.audit.manifest import PlayedSetting, Rebalancing, Selection
from fairgain.studies.audit.play import game_data, game_job
from fairgain.studies.audit.study import Study
from fairgain.studies.prepare import Prepared, generator


def reweigh(
    prepared: Prepared,
    selection: Selection,
    audited: list[PlayedSetting],
    audit_store: Store,
    study: Study,
    runner: Runner,
) -> list[Rebalancing]:
    """Return each setting's rounds of games with weights.

    Each round plays with weights that are fitted to the audit and to the rounds before it.
    """
    data = game_data(prepared, np.array(selection.rows))
    played = [[setting] for setting in audited]
    histories = [[_played(setting, audit_store)] for setting in audited]
    for purpose, games in study.rebalance.rounds(study.game.games).items():
        jobs: list[Job] = []
        with runner.progress.task(f"weights for {purpose}", len(audited)) as advance:
            for before, history, own in zip(audited, histories, played, strict=True):
                weights = _fit(history, study, f"{purpose} {before.stored.key}")
                weighted = replace(data, training=replace(data.training, weights=tuple(weights)))
                game = before.game.model_copy(update={"games": games})
                jobs.append(game_job(weighted, before.learner, game, purpose, study, runner))
                changes = {"game": game, "weights": weights, "stored": jobs[-1].stored}
                own.append(before.model_copy(update=changes))
                advance(1)
        for job, history, own in zip(jobs, histories, played, strict=True):
            runner.complete([job], f"{purpose} {own[0].label}")
            history.append(_played(own[-1], runner.store))
    return [Rebalancing(before=own[0], fits=own[1:-1], after=own[-1]) for own in played]


def _played(setting: PlayedSetting, store: Store) -> Played:
    weights = np.array(setting.weights or [1.0] * len(setting.users))
    return Played(weights, setting.record(store).outcomes(Defense()))


def _fit(history: list[Played], study: Study, purpose: str) -> list[float]:
    # At the default δ and confidence, so that changing the audit's never trains anything.
    response = simulate_response(history, Bounds(), generator(study.seed, purpose))
    audit = history[0].outcomes
    wanted = study.rebalance.keep_gain * gain(audit.member, audit.outside, audit.correct).sum()
    return choose_weights(response, history[-1].weights, float(wanted)).tolist()
