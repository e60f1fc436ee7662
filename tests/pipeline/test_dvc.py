"""What DVC is told about a study, and what the stages do in its experiments."""

import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image
from ruamel.yaml import YAML
from support import ROOT, call, make_table

from fairgain.files import read_json, write_json, write_text
from fairgain.learners.factories import forget_code
from fairgain.pipeline import train
from fairgain.pipeline.layout import SECTIONS
from fairgain.pipeline.stages import Pipeline
from fairgain.pipeline.start import run_stage
from fairgain.progress import Progress
from fairgain.studies.train.config import TrainConfig
from fairgain.tracking.store import tracking_uri

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
RESULTS = Path("results/p")


def stage(name):
    run_stage(name, None, Progress(quiet=True))


def write_profile(text):
    Path("params.yaml").write_text(f"profile: p\nprofiles: {{p: {{{text}}}}}\n")


def hashes():
    stage("inputs")
    return {path.stem: read_json(path) for path in (RESULTS / "inputs").iterdir()}


def changed_since(before):
    return {name for name, now in hashes().items() if now != before[name]}


@pytest.fixture
def write_network(monkeypatch):
    """Return a function that edits `edited:build`, as between two processes."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(outputs):
        code = "from torch import nn\ndef build(inputs, classes):\n    return nn.Linear(inputs, {})"
        Path("edited.py").write_text(code.format(outputs))
        sys.modules.pop("edited", None)
        forget_code()

    return write


def test_no_result_of_a_profile_is_cached_as_dvc_would_delete_it_for_the_next():
    for each in STAGES.values():
        for out in (*each.get("outs", ()), *each.get("metrics", ()), *each.get("plots", ())):
            [(path, options)] = out.items() if isinstance(out, dict) else [(out, {})]
            assert options.get("cache", True) == ("${profile}" not in path), path


def test_each_stage_that_reads_users_files_depends_on_their_hashes():
    readers = [(name, "study") for name in ("prepare", "tune", "select", "play")]
    readers += [(command.stage, section) for section, command in SECTIONS.items()]
    for name, section in readers:
        assert f"results/${{profile}}/inputs/{section}.json" in STAGES[name]["deps"]


@pytest.mark.parametrize(
    ("profile", "section"),
    [
        ("data: {a: {source: own/file}}", "study"),
        ("data: {a: {source: own}}", "study"),
        ("data: {a: {schema: own/file}}", "study"),
        ("learners: {a: {kind: 'hf:own'}}", "study"),
        ("census: {a: {model: [own/file]}}", "census"),
        ("train: {a: {held-out: own/file}}", "train"),
        ("federated: {a: {word_list: own/file}}", "federated"),
        ("allot: {a: {data: own/file}}", "allot"),
    ],
)
def test_an_edited_file_changes_the_hashes_of_its_section_alone(profile, section):
    write_profile(profile)
    write_text(Path("own/file"), "1")
    before = hashes()
    write_text(Path("own/file"), "1")
    assert not changed_since(before)
    write_text(Path("own/file"), "2")
    assert changed_since(before) == {section}


def test_so_does_a_picture_that_a_table_names():
    write_profile("data: {a: {source: faces.csv, picture: file, label: kind}}")
    Path("faces.csv").write_text("file,kind\na.png,x\na.png,y\n")
    Image.new("L", (2, 2), 0).save("a.png")
    before = hashes()
    Image.new("L", (2, 2), 9).save("a.png")
    assert changed_since(before) == {"study"}


def test_so_does_an_edited_network(write_network):
    write_profile("learners: {'edited:build': {}}, groups: {a: {learner: 'edited:build'}}")
    write_network(1)
    before = hashes()
    write_network(1)
    assert not changed_since(before)
    write_network(2)
    assert changed_since(before) == {"study", "groups"}


def test_a_model_that_is_no_file_always_counts_as_changed():
    write_profile("census: {a: {model: 'models:/mine@latest'}}")
    assert changed_since(hashes()) == {"census"}


def test_a_model_for_use_is_kept_until_its_network_is_edited(table, write_network, monkeypatch):
    trained = []

    def run_train(out, **_):
        trained.append(out)
        (out / "mlflow").mkdir(parents=True, exist_ok=True)
        write_json(out / "summary.json", {"results": [{"epsilon_unit": "record"}]})

    monkeypatch.setattr(train, "run_train", run_train)
    config = TrainConfig(data=table, label="income", learner="edited:build", sigma=1)
    for outputs, models in ((1, 1), (1, 1), (2, 2)):
        write_network(outputs)
        train.train_if_changed(config, Path("model"))
        assert len(trained) == models


def test_a_failed_gate_is_a_metric_of_an_experiment_and_fails_all_else(monkeypatch, capsys):
    write_profile("")
    gate = {"gate": "risk", "limit": 1, "value": 2, "failed": True, "tested": True}
    for path in STAGES["record"]["deps"]:
        path = Path(path.replace("${profile}", "p"))
        write_json(path if path.suffix else path / "file", {})
    write_json(RESULTS / "summary.json", {"gates": [gate, gate | {"failed": False}]})
    stage("record")
    assert read_json(Path("results/_latest/headline.json")) == {"gates_failed": 1}
    monkeypatch.setenv("DVC_STAGE", "gate")
    assert call("stage gate", monkeypatch) == 3
    monkeypatch.setenv("DVC_EXP_NAME", "trial")
    assert call("stage gate", monkeypatch) == 0
    assert "Gate failed: a certified risk" in capsys.readouterr().err


@pytest.mark.parametrize("on_one_disk", [True, False])
def test_a_temporary_copy_shares_the_projects_data_store_and_games(monkeypatch, on_one_disk):
    def refuse(*_):
        raise OSError("another disk")

    def play(self):
        write_text(self.root / "shards/play/old/000000.npz", "replaced")
        write_text(self.root / "census/a/shards/new/000000.npz", "new")
        raise KeyboardInterrupt

    project, store = Path.cwd(), tracking_uri()
    write_profile("data: {a: {source: private/a/people.csv}}, learners: {xgboost: {}}")
    write_text(Path("private/a/people.csv"), make_table(9).to_csv())
    kept = ["shards/play/old/000000.npz", "accountant.json", "train/.a.inputs.json"]
    for name in kept:
        write_text(RESULTS / name, "old")
    before = hashes()
    (copy := Path(".dvc/tmp/exps/copy").resolve()).mkdir(parents=True)
    shutil.copy("params.yaml", copy)
    monkeypatch.chdir(copy)
    monkeypatch.setenv("DVC_ROOT", str(project))
    monkeypatch.setattr(Pipeline, "play", play)
    if not on_one_disk:
        monkeypatch.setattr(Path, "hardlink_to", refuse)

    assert not changed_since(before)
    assert tracking_uri() == store
    assert [(RESULTS / name).read_text() for name in kept] == ["old"] * 3
    with pytest.raises(KeyboardInterrupt):
        stage("play")
    monkeypatch.chdir(project)
    shutil.rmtree(copy)
    assert (RESULTS / "census/a/shards/new/000000.npz").read_text() == "new"
    assert (RESULTS / kept[0]).read_text() == "old"
    assert Path("private/a/people.csv").exists()
