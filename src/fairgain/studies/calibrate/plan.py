"""The plan of a calibration, with its costs."""

import math

from fairgain.audit.census.contrasts import BLOCK
from fairgain.learners.protocol import Learner
from fairgain.progress import Progress
from fairgain.report.census.wording import about_census
from fairgain.report.wording import counted, percent
from fairgain.shards.job import Job
from fairgain.studies.audit.estimate import analysis_seconds
from fairgain.studies.calibrate.calibration import Calibration
from fairgain.studies.calibrate.config import CalibrateConfig
from fairgain.studies.calibrate.risk import Ladder
from fairgain.studies.calibrate.setup import levels_around, read_calibration
from fairgain.studies.calibrate.tuning import search_space
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.describe import census_facts
from fairgain.studies.costs import describe_costs, rehearsing

Part = tuple[list[str], list[Job]]
"""What the plan says about a part of the work, and the jobs that cost as much as it."""


def plan_calibration(config: CalibrateConfig, progress: Progress) -> list[str]:
    """Return the plan, with its costs. Nothing is written.

    The levels and settings that a search will visit are not known yet, so others stand in.
    """
    census, shared = read_calibration(config, progress), config.part(CensusConfig, method=())
    facts = census_facts(census)
    lines = [about_census(facts), *(f"Note: {note}." for note in facts["notes"])]
    with rehearsing(shared, progress) as runner:
        calibration, start = Calibration(census, config, runner), census.settings[0].learner
        if config.max_advantage:
            stages, analysis = _for_advantage(calibration, start, config.max_advantage), 0.0
        else:
            stages = _for_risk(calibration, start, config.max_risk or 0)
            analysis = analysis_seconds(census.study, census.confirm, 1)
        lines += [line for said, _ in stages for line in said]
        orders = runner.missing([job for _, jobs in stages for job in jobs])
        included = "those that measure accuracy"
        return lines + describe_costs(shared, orders, runner, analysis, 0, included=included)


def _for_advantage(calibration: Calibration, start: Learner, limit: float) -> list[Part]:
    learner = start.within("advantage", limit, calibration.claim)
    solved = f"The noise for an advantage of at most {percent(limit)} is solved without training."
    levels = [learner, *levels_around(learner, calibration)]
    return [([solved], []), _tuning(calibration, learner), _accuracy(calibration, levels)]


def _for_risk(calibration: Calibration, start: Learner, limit: float) -> list[Part]:
    """Return the parts of a search for a risk.

    A bisection screens about log₂ of the rungs, and tuning can make it run a second time.
    """
    rungs, census, runner = (
        Ladder(calibration, start, limit).rungs,
        calibration.census,
        calibration.runner,
    )
    visited = rungs[-max(math.ceil(math.log2(len(rungs))), 1) :]
    screened = list(visited)
    if search_space(start, calibration.config):
        screened += _stand_ins(visited[0], len(visited))
    jobs = [job for each in screened for job in calibration.census_of(each).screening_jobs(runner)]
    searching = (
        f"Searching: about {len(screened)} census(es) of {jobs[0].models:,} models each find the "
        f"least noise for a risk below {limit:g}, among {counted(len(rungs), 'level')}."
    )
    chosen = calibration.census_of(visited[0])
    rows = census.prepared.without_repeats(census.firsts)[: census.confirm]
    confirming = (
        f"Confirming: the {census.confirm:,} worst off then play {census.study.game.games:,} "
        "games, and as many again for each level that they refute."
    )
    return [
        ([searching], jobs),
        _tuning(calibration, visited[0]),
        ([confirming], [chosen.confirming_job(chosen.settings[0], rows, runner)]),
        _accuracy(calibration, visited),
    ]


def _tuning(calibration: Calibration, learner: Learner) -> Part:
    if not (space := search_space(learner, calibration.config)):
        return [], []
    trials = min(calibration.config.trials, math.prod(map(len, space.values())))
    said = (
        f"Tuning: up to {trials:,} trials of {BLOCK} models choose {', '.join(space)} on the raw "
        "rows. No ε covers that choice, and it can change the time."
    )
    return [said], calibration.utility_jobs(_stand_ins(learner, trials), "tune")


def _accuracy(calibration: Calibration, levels: list[Learner]) -> Part:
    said = f"Accuracy: {BLOCK} models for each of {counted(len(levels), 'level')}"
    if baseline := levels[0].without_privacy():
        said, levels = f"{said}, and {BLOCK} without privacy", [*levels, baseline]
    return [f"{said}."], calibration.utility_jobs(levels, "accuracy")


def _stand_ins(learner: Learner, count: int) -> list[Learner]:
    """Return learners that cost the same. Their levels differ, or they would count as one."""
    level = learner.level or 1
    return [learner.at_level(level * (1 + 1e-6 * number)) for number in range(1, count + 1)]
