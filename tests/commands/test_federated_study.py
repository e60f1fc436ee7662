import json
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from typer.testing import CliRunner

import fairgain
from fairgain.cli import app

HOSTILE = "=1+1</script><b>"
SMALL = {"user": "who", "text": "said", "units": 8, "local_steps": 2, "batch_size": 2}


@pytest.fixture
def frame():
    """Everyone repeats one phrase. User k ends each of their last k texts on a word of its own."""
    rows = [
        (user, "red green blue " * 3 + (f"rare{k}x{i}" if i >= 10 - k else "red"))
        for k, user in enumerate([HOSTILE, "b", "c", "d", "e"])
        for i in range(10)
    ]
    Path("words.txt").write_text("blue\ngreen\nred\n")
    return pd.DataFrame([*rows, ("quiet", "red")], columns=["who", "said"])


def test_accuracy_is_what_the_text_allows_and_noise_takes_it(frame, monkeypatch):
    runs = []
    tracker = SimpleNamespace(log=lambda _, new: runs.extend(new) or len(new), held_back=[])
    monkeypatch.setattr("fairgain.tracking.store.open_tracker", lambda **_: nullcontext(tracker))
    options = SMALL | {"rounds": 10, "learning_rate": 1, "sigma": 50, "progress": False}
    result = fairgain.run_federated(frame, out="out", word_list=Path("words.txt"), **options)

    plain, private = result.summary["results"]
    users = result.users[result.users["method"] == "non-private"].dropna(subset="accuracy")
    assert users["vocabulary"].tolist() == [3, 3, 3, 4, 5]
    assert users["accuracy"].tolist() == [1, 0.95, 0.9, 0.9, 0.9]
    assert plain["accuracy_known"] == 1
    assert plain["accuracy_against_vocabulary"] < 0
    assert plain["epsilon_upper"] is None
    assert private["privacy_cost"] == pytest.approx(plain["accuracy"] - private["accuracy"])
    assert private["privacy_cost"] > 0.2
    assert "per user added or removed" in private["epsilon_scope"]
    assert "NOT covered" not in private["epsilon_scope"]
    red = result.words.iloc[0]
    assert (red["word"], red["in_test"], red["predicted"]) == ("red", 33, 40)

    assert json.loads(Path("out/summary.json").read_text()) == result.summary
    assert f",'{HOSTILE}," in Path("out/users.csv").read_text()
    assert HOSTILE not in (page := Path("out/report.html").read_text())
    assert f"against {plain['accuracy']:.1%} without privacy</h1>" in page
    assert [run.metrics["accuracy"] for run in runs] == [plain["accuracy"], private["accuracy"]]
    assert [len(run.content().tables["users.csv"]) for run in runs] == [6, 6]


def test_the_command_solves_for_epsilon_and_says_what_it_leaves_out(frame):
    frame.to_csv("t.csv", index=False)
    command = "federated t.csv --user who --text said --out out --epsilon 3 --rounds 1 --units 4"
    done = CliRunner().invoke(app, [*command.split(), "--no-track"], catch_exceptions=False)
    assert "ε does not cover it" in done.stdout
    private = json.loads(Path("out/summary.json").read_text())["results"][1]
    assert 2.99 < private["epsilon_upper"] <= 3
    assert "NOT covered" in private["epsilon_scope"]


def test_bad_options_are_named(frame):
    Path("other.txt").write_text("rot\nblau\n")
    for options, message in [
        ({"sigma": 1, "epsilon": 1}, "not both"),
        ({"sigma": 0}, "sigma"),
        ({"round": 1}, "did you mean 'rounds'"),
        ({"word_list": "absent.txt"}, "cannot read absent.txt"),
        ({"word_list": "other.txt"}, "none of the model's 2 words"),
    ]:
        with pytest.raises(fairgain.InputError, match=message):
            fairgain.run_federated(frame, **SMALL, **options)
