import re
import sys
from pathlib import Path

import pytest
from support import call, run


def test_help_starts_without_the_heavy_libraries():
    done = run(sys.executable, "-X", "importtime", "-m", "fairgain", "audit", "--help")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--sigma" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "pytorch_lightning", "mlflow", "numba", "pandas"}


@pytest.mark.parametrize(
    ("command", "order"),
    [
        ("", "Everyday census train predict person inspect calibrate groups Research audit decide"),
        ("census", "--label --out --epsilon --user --group --model --held-out --plan --games"),
        ("train", "--label --out --epsilon --help --method --sigma"),
    ],
)
def test_help_lists_the_everyday_things_first(command, order, monkeypatch, capsys):
    assert call(f"{command} --help", monkeypatch) == 0
    firsts = re.findall(r"^(?:╭─|│ \*?) {0,4}(\S+)", capsys.readouterr().out, re.MULTILINE)
    assert [word for word in firsts if word in order.split()] == order.split()


def test_an_audit_prints_its_table(table, monkeypatch, capsys):
    options = "--label income --out o --games 10 --users 5 --epochs 1 --workers 1 --no-track"
    assert call(f"audit people.csv {options}", monkeypatch) == 0
    printed = capsys.readouterr().out
    assert [line[:3] for line in printed.splitlines() if "none" in line] == ["0.1", "0.7"]
    assert "unfairness means nothing" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("audit absent.csv --out o", "'absent.csv' not found"),
        ("audit people.csv --out o", "with --label; the columns are age, job"),
        ("audit people.csv --out o --label incme", "did you mean 'income'?"),
        ("audit people.csv --out people.csv --label income", "cannot write to the folder"),
        *(
            (f"audit people.csv --out o --label income {option}", message)
            for option, message in [
                ("--sigma 0", "sigma: should be greater"),
                ("--sigma nan", "finite"),
                ("--epsilon -1", "greater than 0"),
                ("--budget 1", "budget sets no level of small-fc"),
                ("--learner dpboost --sigma 1", "sigma sets no level of dpboost"),
                ("--learner xgboost --epsilon 1", "epsilon sets no level of xgboost"),
                ("--learner dpboost --set gradient=clip", "did you mean 'gradients'?"),
                ("--learner dpboost --set filter", "KEY=VALUE"),
                ("--learner convnet", "convnet cannot learn people: it needs images"),
                ("--learner absent:build", "No module named 'absent'"),
                ("--scheduler nonsense://127.0.0.1:1", "cannot use the scheduler"),
                ("--games 1", "games: should be greater"),
                ("--users 300", "--users 200 or fewer"),
                ("--user-id 3 --user-id 3", "each user once"),
                ("--users 160 --select exposed", "--users 159 or fewer"),
                ("--learner smallfc", "did you mean 'small-fc'?"),
                ("--defense top1", "more than 2 classes"),
                ("--attack lyra", "'loss', 'lira' or 'rmia'"),
                ("--unit person", "name their column with --user"),
                ("--group jb", "did you mean 'job'?"),
                ("--engine fast", "'auto', 'fleet' or 'opacus'"),
                ("--device cuda:99", "not found"),
                ("--confidence 95", "confidence"),
            ]
        ),
        ("audit people.csv --label income", "--out DIR"),
        ("stage play", "cannot read params.yaml"),
        ("ui", "no MLflow store"),
    ],
)
def test_bad_input_gets_one_message_and_code_two(arguments, message, table, monkeypatch, capsys):
    assert call(arguments, monkeypatch) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert list(Path().iterdir()) == [Path(table.name)]
