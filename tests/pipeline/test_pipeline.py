"""The smoke profile through real DVC and MLflow."""

import json
import shutil
import sys
from pathlib import Path

from support import ROOT, mlflow_client, run, runs_of, shard_times

from fairgain.pipeline.params import read_profile
from fairgain.pipeline.stages import Pipeline
from fairgain.progress import Progress


def copy_project():
    for name in ("src", "data"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("dvc.yaml", "params.yaml", "data.dvc", ".dvcignore", ".gitignore", ".dvc/config"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, name)
    Path("private").mkdir()
    shutil.copy(ROOT / "private/.gitignore", "private")
    run("git", "init")
    edit_params("profile: quick", "profile: smoke")
    Path("private/posts.csv").write_text("who,post\n" + "a,x y z x y\nb,z z y x z\n" * 9)
    posts = "{data: private/posts.csv, user: who, text: post, rounds: 2}"
    edit_params("federated: {}", f"federated: {{posts: {posts}}}")


def edit_params(old, new):
    text = Path("params.yaml").read_text()
    assert old in text
    Path("params.yaml").write_text(text.replace(old, new))


def repro(*arguments):
    return stages_in(run("dvc", "repro", *arguments))


def stages_in(done):
    """The names of the stages that ran."""
    assert "warning" not in (done.stdout + done.stderr).lower()
    lines = done.stdout.splitlines()
    return [line.split("'")[1] for line in lines if line.startswith("Running stage")]


def test_the_smoke_profile():
    copy_project()
    stages = "prepare tune select play audit compare rebalance census train groups federated decide"
    assert repro() == ["inputs", *stages.split(), "synthetic", "report", "record", "track", "gate"]
    assert Path("data.dvc").read_text() == (ROOT / "data.dvc").read_text()
    shown = json.loads(run("dvc", "metrics", "show", "--json").stdout)[""]["data"]
    assert list(shown) == ["results/_latest/headline.json"]
    metrics = json.loads(Path("results/smoke/metrics.json").read_text())
    headline = shown["results/_latest/headline.json"]["data"]
    assert headline["gates_failed"] == 0
    assert headline["epsilon_upper"] == metrics[headline["setting"]]["epsilon_upper"]
    assert all(each["leak_detected"] or each["unfairness"] is None for each in metrics.values())
    assert 'href="rebalance/report.html"' in Path("results/smoke/report.html").read_text()
    for page, home in (("rebalance", ".."), ("rebalance/after", ".."), ("groups/adult", "../..")):
        assert (
            f'"{home}/report.html" rel="up"'
            in Path(f"results/smoke/{page}/report.html").read_text()
        )
    assert len(json.loads(run("dvc", "plots", "show", "--json").stdout)["data"]) == 2
    client, trained = mlflow_client(), shard_times("results")
    runs = runs_of(client, "smoke")
    assert len(runs) == 4 * 2
    assert {each.data.params["engine"] for each in runs} == {"fleet", "opacus"}
    assert {each.data.params["remedy"] for each in runs} == {"none", "rebalance"}
    assert {each.data.params["defense"] for each in runs} == {"none", "round1"}
    assert sorted(each.data.metrics["best"] for each in runs_of(client, "smoke/tune")) == [0, 1]
    assert len(runs_of(client, "smoke/groups")) == len(runs_of(client, "smoke/federated")) == 2
    assert "groups/adult/report.html" in Path("results/smoke/report.html").read_text()
    assert len(runs_of(client, "smoke/allot")) == len(runs_of(client, "smoke/threshold")) == 1
    assert "allot/counties/report.html" in Path("results/smoke/report.html").read_text()
    assert len(runs_of(client, "smoke/census")) == 2
    assert "census/adult/report.html" in Path("results/smoke/report.html").read_text()
    assert "one_sample" in runs_of(client, "smoke/compare")[0].data.metrics

    again = run("dvc", "repro")
    assert stages_in(again) == ["inputs", "track", "gate"]
    assert "nothing has changed" in again.stderr
    assert len(runs_of(client, "smoke")) == 8
    assert len(client.search_model_versions("name = 'smoke'")) == 1

    edit_params("defenses: [round1]", "defenses: [round1, temp5, top1]")
    shutil.rmtree("mlruns")
    model = Path("results/smoke/train/adult/booster.json").read_bytes()
    # Each stage takes seconds to start, so those that follow run in this process.
    assert "audit" in repro("--single-item", "audit")
    outdated = json.loads(run("dvc", "status", "--json").stdout)
    assert "report" in outdated
    assert "profiles.smoke.audit" in str(outdated["select"])
    pipeline = Pipeline(*read_profile(Path("params.yaml"), None), Progress(quiet=True))
    for stage in ("tune", "play", "rebalance", "train", "report"):
        getattr(pipeline, stage)()
    run("fairgain", "stage", "track")
    assert Path("results/smoke/train/adult/booster.json").read_bytes() == model
    assert shard_times("results") == trained
    assert "'top1' needs more than 2 classes" in Path("results/smoke/summary.json").read_text()
    shutil.copytree("mlruns", "copy/mlruns")  # MLflow still holds the deleted file open.
    assert len(runs_of(mlflow_client("copy"), "smoke")) == 4 * 3


def test_stages_with_nothing_to_do_import_nothing_heavy():
    shutil.copy(ROOT / "params.yaml", ".")
    script = """if True:
        import sys
        from fairgain.cli.stage import Stage, stage
        for name in "inputs tune compare rebalance train groups federated decide".split():
            stage(Stage(name), "findings-trees")
        print(*sys.modules)"""
    loaded = run(sys.executable, "-c", script).stdout.split()
    assert not {"torch", "pandas", "scipy.stats", "numba", "mlflow"} & set(loaded)
    assert json.loads(Path("results/findings-trees/tune.json").read_text()) == []
