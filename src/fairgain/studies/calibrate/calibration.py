"""Measuring a learner: its claim, its accuracy, and everyone's risk."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgain.audit.census.contrasts import BLOCK
from fairgain.audit.defenses import Defense
from fairgain.game.designs import Blocks
from fairgain.learners.methods import PLAIN
from fairgain.learners.protocol import Learner
from fairgain.privacy.guarantee import Guarantee
from fairgain.shards.job import Job, Recipe
from fairgain.shards.runner import Runner
from fairgain.shards.store import Store
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.calibrate.config import CalibrateConfig
from fairgain.studies.census.quality import model_figures
from fairgain.studies.census.run import confirm
from fairgain.studies.census.setup import Census
from fairgain.studies.screening.people import People
from fairgain.studies.screening.screen import Screening
from fairgain.studies.setting import Setting
from fairgain.studies.usefulness import Utility


@dataclass(frozen=True)
class Calibration:
    """Its learners are plain ones. The method is applied here, at the same ε."""

    census: Census
    config: CalibrateConfig
    runner: Runner

    @property
    def name(self) -> str:
        return self.census.settings[0].name

    def claim(self, learner: Learner) -> Guarantee:
        claim = self.census.prepared.claim(self._trained(learner), self.config)
        assert claim
        return claim

    def utilities(self, learners: list[Learner], purpose: str) -> list[Utility]:
        """Return each learner's utility by four-fold cross-validation, which is one block of a
        census."""
        jobs = self.utility_jobs(learners, purpose)
        self.runner.complete(jobs, purpose)
        return list(map(self._utility, jobs))

    def utility_jobs(self, learners: list[Learner], purpose: str) -> list[Job]:
        jobs = []
        for learner in map(self._trained, learners):
            device = self.runner.device_type(learner)
            recipe = Recipe(
                learner, Blocks("census"), purpose, self.config.seed, device, BLOCK // 2
            )
            jobs.append(Job(self.census.data, recipe, BLOCK))
        return jobs

    def screen(self, learner: Learner) -> tuple[People, float]:
        """Return everyone's estimates, and the risk at the highest end of anybody's interval."""
        from fairgain.audit.census.estimates import risk_at

        [job], audit = self.census_of(learner).screening_jobs(self.runner), self.census.study.audit
        self.runner.complete([job], f"census at {learner.level_name} {learner.level:g}")
        [people] = self._screening.estimate(job, self.runner.store, [Defense()], audit)
        highest = np.array([people.table["separation_high"].max()])
        return people, float(risk_at(highest, audit.delta, audit.alpha)[0])

    def confirm(self, learner: Learner, people: People, store: Store) -> AuditResult:
        return confirm(self.census_of(learner), [people], replace(self.runner, store=store))

    @cached_property
    def _screening(self) -> Screening:
        return Screening(self.census.prepared, self.census.data)

    def _trained(self, learner: Learner) -> Learner:
        method = self.config.method
        return (
            learner.by_methods([method])[0]
            if method and learner.method_name == PLAIN.name
            else learner
        )

    def census_of(self, learner: Learner) -> Census:
        return replace(self.census, settings=[Setting(self.name, self._trained(learner))])

    def _utility(self, job: Job) -> Utility:
        figures = model_figures(job, self.runner.store, job.data.training.task)
        return Utility.of(figures["accuracy"], figures["auc"])
