"""The DVC stages: the steps of a study, joined by files under results/<profile>."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from fairgain.audit.synthetic import validate
from fairgain.commands.registry import in_studies
from fairgain.data.sources import load_with_table
from fairgain.errors import InputError
from fairgain.files import exclusive, make_private_folder, read_json, write_json
from fairgain.outputs import Output, finish_swap, swapping
from fairgain.pipeline.gate import enforce_stored_gates
from fairgain.pipeline.layout import SECTIONS, manifest, root_of
from fairgain.pipeline.sections import Profile
from fairgain.progress import Progress
from fairgain.report.audit.metrics import write_metrics
from fairgain.report.audit.page import write_page
from fairgain.report.rendering import linking_back
from fairgain.shards.runner import Runner, open_runner
from fairgain.shards.store import Store
from fairgain.studies.accountant import as_kept, keep
from fairgain.studies.audit.compare import compare_games
from fairgain.studies.audit.manifest import (
    Comparison,
    PlayedSetting,
    Rebalancing,
    Selection,
    Tuning,
)
from fairgain.studies.audit.measure import measure
from fairgain.studies.audit.plan import describe_plan, with_enough_games
from fairgain.studies.audit.play import play
from fairgain.studies.audit.result import AuditResult, load_result
from fairgain.studies.audit.runs import audit_runs, select_runs
from fairgain.studies.audit.select import select_users
from fairgain.studies.audit.tuning_runs import compare_runs, tune_runs
from fairgain.studies.learners import fitting
from fairgain.studies.prepare import Prepared, generator, prepare, refuse_regression
from fairgain.studies.rebalance.result import RebalanceResult, assess
from fairgain.studies.rebalance.reweigh import reweigh
from fairgain.studies.rebalance.runs import fit_runs, weighted_runs
from fairgain.studies.result import save_result, with_origin
from fairgain.tracking.store import check_store, log_experiments

Item = TypeVar("Item", bound=BaseModel)


@dataclass
class Pipeline:
    profile: str
    study: Profile
    progress: Progress

    def __post_init__(self) -> None:
        if self.study.solves_levels:
            audit = as_kept(self.study.audit, self.root, self.progress)
            self.study = self.study.model_copy(update={"audit": audit})

    @property
    def root(self) -> Path:
        return root_of(self.profile)

    def prepare(self) -> None:
        check_store()
        for name in self.study.datasets:
            data, seed = self.study.reading(name), self.study.seed
            dataset = self.study.as_needed(name, load_with_table(data, self.progress))
            if any(each in self.study.rebalance.learners for each in self.study.learners_of(name)):
                refuse_regression(dataset, "rebalancing")
            prepared = prepare(name, dataset, data, seed, self.study.users)
            for each in self.study.learners_of(name):
                fitting(prepared, each, self.study.learner(each, {}))
            make_private_folder(self.root)
            make_private_folder(self.root / "data")
            prepared.save(self.root / "data")
        # This can only refuse, as the later stages read their number of games from params.yaml.
        with_enough_games(self.study, self._prepared(), fixed=True)

    def tune(self) -> None:
        from fairgain.studies.audit.tune import tune

        database = self.root / "shards" / "tune" / "optuna.db"
        with self._runner("tune") as runner:
            tunings = [
                tune(prepared, name, self.study, runner, database)
                for prepared in self._prepared()
                for name in self.study.learners_of(prepared.name)
                if self.study.tune.grids.get(name)
            ]
        for each in tunings:
            self.progress.note(
                f"Best {each.learner} on {each.dataset}: {each.winner.point}, "
                f"validation {each.metric} {each.winner.score:.4f}"
            )
        self._write("tune", tunings)

    def select(self) -> None:
        study, tunings = self.study, self._read("tune", Tuning)
        with self._runner("select") as runner:
            chosen = [select_users(each, study, tunings, runner) for each in self._prepared()]
        self._write("select", chosen)

    def play(self) -> None:
        study, tunings = self.study, self._read("tune", Tuning)
        selections = {each.dataset: each for each in self._read("select", Selection)}
        for prepared in self._prepared():
            self.progress.note("\n".join(describe_plan(prepared, study, tunings)))
        settings = []
        with self._runner("play") as runner:
            for prepared in self._prepared():
                settings += play(prepared, selections[prepared.name], study, tunings, runner)
        self._write("play", settings)

    def audit(self) -> None:
        settings = self._read("play", PlayedSetting)
        result = measure(settings, self._store("play"), self.study.audit, self.progress)
        with swapping(self.root, ["summary.json", "users.csv"]) as draft:
            save_result(result, draft)

    def compare(self) -> None:
        study, played = self.study, self._store("play")
        prepared = {each.name: each for each in self._prepared()}
        selections = {each.dataset: each for each in self._read("select", Selection)}
        first_levels: dict[tuple[str, str], PlayedSetting] = {}
        for setting in self._read("play", PlayedSetting):
            first_levels.setdefault((setting.data.dataset, setting.name), setting)
        with self._runner("compare") as runner:
            comparisons = [
                compare_games(prepared[data], selections[data], setting, played, study, runner)
                for (data, learner), setting in first_levels.items()
                if learner in study.compare
            ]
        self._write("compare", comparisons)

    def rebalance(self) -> RebalanceResult | None:
        study, played = self.study, self._store("play")
        selections = {each.dataset: each for each in self._read("select", Selection)}
        settings = self._read("play", PlayedSetting)
        wanted = [
            each for each in settings if study.rebalance.covers(each.name, each.learner.level)
        ]
        found: list[Rebalancing] = []
        with self._runner("rebalance") as runner:
            for prepared in self._prepared():
                if own := [each for each in wanted if each.data.dataset == prepared.name]:
                    found += reweigh(
                        prepared, selections[prepared.name], own, played, study, runner
                    )
        self._write("rebalance", found)
        if not found:
            self.progress.note("Nothing to rebalance: `rebalance` names no setting that was played")
            return None
        result = assess(found, played, runner.store, study, self.progress)
        output = Output(self.root / "rebalance", "rebalance")
        with exclusive(output.folder), output.writing() as draft:
            save_result(result, draft)
            with linking_back("../report.html", "The whole study"):
                result._render(draft)
        return result

    def census(self) -> None:
        self._run_section("census")

    def train(self) -> None:
        self._run_section("train")

    def groups(self) -> None:
        self._run_section("groups")

    def federated(self) -> None:
        self._run_section("federated")

    def decide(self) -> None:
        self._run_section("allot")
        self._run_section("threshold")

    def synthetic(self) -> None:
        write_json(self.root / "synthetic.json", validate(generator(self.study.seed, "synthetic")))

    def report(self) -> AuditResult:
        from fairgain.report.paper import write_paper

        result = self._result()
        synthetic = read_json(self._require("synthetic.json", "synthetic"))
        comparisons = read_json(self._require("compare.json", "compare"))
        write_paper(result.summary, result.users, synthetic, comparisons, self.root / "paper")
        write_metrics(result.summary, result.users, self.root)
        beside = self._beside()
        if read_json(self._require(manifest("rebalance"), "rebalance")):
            beside["rebalance"] = read_json(self.root / "rebalance" / "summary.json")
        write_page(result.summary, result.users, self.root / "report.html", beside)
        return result

    def track(self) -> None:
        result = self._result()
        played = self._read("play", PlayedSetting), self._store("play")
        experiments = {
            "tune": tune_runs(self._read("tune", Tuning), self._store("tune")),
            "select": select_runs(self._read("select", Selection), self._store("select")),
            "compare": compare_runs(self._read("compare", Comparison), self._store("compare")),
            "": audit_runs(*played, result.summary["results"], result.users),
        }
        if found := self._read("rebalance", Rebalancing):
            store, after = self._store("rebalance"), load_result(self.root / "rebalance" / "after")
            verdicts = read_json(self.root / "rebalance" / "summary.json")["results"]
            experiments["fit"] = fit_runs(found, store)
            experiments[""] += weighted_runs(found, store, after, verdicts)
        experiments = with_origin(experiments, result.summary, self.study, self.root)
        for section, summaries in self._beside().items():
            for name, summary in summaries.items():
                options, folder = getattr(self.study, section)[name], self.root / section / name
                own = in_studies(SECTIONS[section].runs)(folder)
                own = with_origin(own, summary, options, folder)
                for experiment, runs in own.items():
                    experiments.setdefault(experiment, []).extend(runs)
        logged = log_experiments(self.profile, experiments, track_people=self.study.track_people)
        self.progress.note(f"MLflow: {logged.new_runs} new run(s). `fairgain ui` shows them.")
        if logged.held_back:
            self.progress.note(logged.note_of_held_back("`track_people: true` in the profile"))

    def gate(self) -> None:
        self._require("summary.json", "audit")
        enforce_stored_gates(self.root, self.progress)

    def _run_section(self, section: str) -> None:
        with linking_back("../../report.html", "The whole study"):
            summaries = self.study.run(section, self.root / section)
        write_json(self.root / manifest(section), summaries, private=True)

    def _beside(self) -> dict[str, dict[str, Any]]:
        return {
            section: read_json(self._require(manifest(section), command.stage))
            for section, command in SECTIONS.items()
            if getattr(self.study, section)
        }

    def _runner(self, stage: str) -> AbstractContextManager[Runner]:
        keep(self.study.audit, self.root, solves_levels=self.study.solves_levels)
        return open_runner(self.root / "shards" / stage, self.study.compute, self.progress)

    def _store(self, stage: str) -> Store:
        return Store(self.root / "shards" / stage)

    def _prepared(self) -> list[Prepared]:
        return [self._load(name) for name in self.study.datasets]

    def _load(self, name: str) -> Prepared:
        self._require(f"data/{name}/split.npy", "prepare")
        users, column = self.study.users, self.study.data[name].user
        unit, joins_copies = users.unit_given(column), users.joins_copies(column)
        return Prepared.load(self.root / "data", name, unit, joins_copies=joins_copies)

    def _result(self) -> AuditResult:
        self._require("summary.json", "audit")
        return load_result(self.root)

    def _write(self, stage: str, items: list[Item]) -> None:
        content = [item.model_dump() for item in items]
        write_json(self.root / manifest(stage), content, private=True)

    def _read(self, stage: str, kind: type[Item]) -> list[Item]:
        path = self._require(manifest(stage), stage)
        return [kind.model_validate(item) for item in read_json(path)]

    def _require(self, name: str, stage: str) -> Path:
        finish_swap(self.root)
        if not (path := self.root / name).exists():
            raise InputError(f"{path} is missing; run the {stage} stage first, or `dvc repro`")
        return path
