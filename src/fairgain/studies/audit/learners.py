"""The learners of a study, with what tuning found."""

from typing import Any

from fairgain.learners.protocol import Learner
from fairgain.learners.registry import make_learner
from fairgain.studies.audit.manifest import Tuning
from fairgain.studies.audit.study import Study
from fairgain.studies.learners import default_learner, fitting
from fairgain.studies.prepare import Prepared
from fairgain.studies.setting import Setting

_RANKING_SIGMA = 0.1  # The paper's appendix B.


def settings_for(prepared: Prepared, study: Study, tunings: list[Tuning]) -> list[Setting]:
    return [
        Setting(name, learner)
        for name in study.learners_of(prepared.name)
        for learner in tuned_levels(prepared, study, tunings, name)
    ]


def tuned_levels(
    prepared: Prepared, study: Study, tunings: list[Tuning], name: str
) -> list[Learner]:
    """Return the learner at each level. One solved from an ε already pays for all releases."""
    entry, changes = study.learners[name], _tuned(study, tunings, prepared.name, name)
    return [
        each if entry.epsilons and each.level not in entry.levels else each.with_joint_level()
        for each in entry.at_levels(name, changes, prepared, study.audit)
    ]


def ranking_learner(prepared: Prepared, study: Study, tunings: list[Tuning]) -> Learner:
    """Return the first network of the whole study, so that narrowing it audits the same users."""
    for name in study.learners_of(prepared.name, narrowed=False):
        if study.learner(name, {}).takes_steps:
            changes = _tuned(study, tunings, prepared.name, name)
            return fitting(prepared, name, study.learner(name, changes, _RANKING_SIGMA))
    return make_learner(default_learner(prepared.dataset), {"sigma": _RANKING_SIGMA})


def _tuned(study: Study, tunings: list[Tuning], dataset: str, learner: str) -> dict[str, Any]:
    """Return the settings in which a learner departs from its stated ones."""
    for tuning in tunings:
        if study.tune.use_winner and (tuning.dataset, tuning.learner) == (dataset, learner):
            return tuning.winner.point
    return {}
