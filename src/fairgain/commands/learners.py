"""The learners that a study trains on a data set."""

from typing import Any

from fairgain.commands.audit.manifest import Tuning
from fairgain.commands.audit.study import Study
from fairgain.commands.prepare import Prepared
from fairgain.data.dataset import Dataset
from fairgain.errors import InputError
from fairgain.learners.fair.learner import FairLearner
from fairgain.learners.networks.learner import Network
from fairgain.learners.protocol import Learner
from fairgain.learners.registry import make_learner

_RANKING_SIGMA = 0.1  # The paper's appendix B.


def default_learner(dataset: Dataset) -> str:
    return "small-fc" if dataset.features.ndim == 2 else "convnet"


def tuned(study: Study, tunings: list[Tuning], dataset: str, learner: str) -> dict[str, Any]:
    """The settings in which a learner departs from its stated ones."""
    for tuning in tunings:
        if study.tune.use_winner and (tuning.dataset, tuning.learner) == (dataset, learner):
            return tuning.winner.point
    return {}


def levels(prepared: Prepared, study: Study, name: str, changes: dict[str, Any]) -> list[Learner]:
    """A learner at each of its distinct levels: stated, solved from an ε, or else its defaults."""
    entry, plain = study.learners[name], fitting(prepared, name, study.learner(name, changes))
    stated = entry.levels if entry.levels or entry.epsilons else plain.default_levels
    learners = [study.learner(name, changes, level) for level in stated] + [
        plain.with_epsilon(
            epsilon, len(prepared.split.base), study.audit.delta, prepared.rows_per_unit(study)
        )
        for epsilon in entry.epsilons
    ]
    return list({learner.level: learner for learner in learners}.values()) or [plain]


def learners_for(
    prepared: Prepared, study: Study, tunings: list[Tuning]
) -> list[tuple[str, Learner]]:
    return [
        (name, learner)
        for name in study.learners_of(prepared.name)
        for learner in levels(prepared, study, name, tuned(study, tunings, prepared.name, name))
    ]


def ranking_learner(prepared: Prepared, study: Study, tunings: list[Tuning]) -> Learner:
    """The first network of the whole study, so that narrowing it audits the same users."""
    for name in study.learners_of(prepared.name, narrowed=False):
        if isinstance(study.learner(name, {}), Network):
            changes = tuned(study, tunings, prepared.name, name)
            return fitting(prepared, name, study.learner(name, changes, _RANKING_SIGMA))
    return make_learner(default_learner(prepared.dataset), {"sigma": _RANKING_SIGMA})


def fitting(prepared: Prepared, name: str, learner: Learner) -> Learner:
    """The learner itself, unless it cannot learn this data."""
    dataset = prepared.dataset
    if obstacle := learner.obstacle(dataset.features.shape[1:], len(dataset.classes)):
        raise InputError(f"{name} cannot learn {prepared.name}: {obstacle}")
    if isinstance(learner, FairLearner):
        learner.group_feature(dataset.schema, dataset.features)
    return learner
