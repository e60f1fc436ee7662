import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run

import fairgain
from fairgain.commands.analyze import run_analyze
from fairgain.errors import InputError


def outcomes(seed=0, kept=1.0):
    rng = np.random.default_rng(seed)
    game, user = np.divmod(np.arange(120 * 6), 6)
    member = rng.random(len(game)) < 0.5
    loss = rng.exponential(np.where(member, 1 / (1 + 3 * user), 1)).round(2)
    columns = {"game": game, "user": [f"0{each}" for each in user], "member": member}
    return pd.DataFrame(columns | {"loss": loss, "correct": loss < 0.7}).sample(
        frac=kept, random_state=seed
    )


def analyze(frame, name="games.csv"):
    frame.to_parquet(name) if name.endswith("parquet") else frame.to_csv(name, index=False)
    return run_analyze(name, out="out", progress=False)


@pytest.mark.parametrize(("seed", "kept"), [(0, 1.0), (1, 0.7), (2, 0.4)])
def test_risk_and_gain_are_those_of_a_slow_loop(seed, kept):
    frame = outcomes(seed, kept)
    result = analyze(frame)
    for row, (user, own) in zip(result.users.itertuples(), frame.groupby("user"), strict=True):
        inside, outside = own[own["member"]], own[~own["member"]]
        risk = max(
            fairgain.epsilon_lower_bound(
                fp=(outside["loss"] <= cut).sum(),
                fn=(inside["loss"] > cut).sum(),
                n_out=len(outside),
                n_in=len(inside),
            )
            for cut in set(own["loss"])
        )
        gain = inside["correct"].mean() - outside["correct"].mean()
        assert (row.user, row.risk, row.gain) == (user, pytest.approx(risk), pytest.approx(gain))
    assert result.summary["results"][0]["leak_detected"]


def test_order_spelling_and_format_do_not_matter():
    frame = outcomes(kept=0.9)
    expected = analyze(frame).summary
    retyped = (
        frame.iloc[::-1, ::-1].astype({"member": int, "correct": float}).rename(columns=str.upper)
    )
    assert analyze(retyped).summary == analyze(retyped, "games.parquet").summary == expected


def test_the_command_writes_its_files_without_importing_torch():
    outcomes().to_csv("games.csv", index=False)
    done = run(
        sys.executable,
        *["-X", "importtime", "-m", "fairgain", "analyze", "games.csv", "--out", "out"],
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "pytorch_lightning", "mlflow"}
    [entry] = json.loads(Path("out/summary.json").read_text())["results"]
    unknown = ("learner", "level", "accuracy", "auc", "epsilon_upper", "train_size")
    assert [entry[key] for key in unknown] == [None] * 6
    assert (entry["defense"], entry["games"], entry["users"]) == ("none", 120, 6)
    assert '"05"' in Path("out/report.html").read_text()
    assert "None" not in done.stdout


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda t: t.rename(columns={"loss": "los"}),
            "column 'loss' not found; did you mean 'los'",
        ),
        (
            lambda t: pd.concat([t, t.loc[[8]]]),
            "repeated in 1 of the rows, first for game '1' and user '02'",
        ),
        (
            lambda t: t.assign(loss=t["loss"].drop(8)),
            "NaN or no number in 1 .* game '1' and user '02'",
        ),
        (lambda t: t.assign(member=2), "member is not 0, 1, true or false"),
        (lambda t: t.assign(user=t["user"].drop(8)), "'user' is empty in data row"),
        (lambda t: t.query("user != '03' or member"), "1 user.* no out game, first '03'"),
        (lambda t: t.query("user != '03' or not member"), "no in game, first '03'"),
        (lambda t: t.query("user == '03'"), "at least two"),
        (lambda t: t[:0], "at least two"),
    ],
)
@pytest.mark.parametrize("name", ["games.csv", "games.parquet"])
def test_what_is_wrong_is_named(spoil, message, name):
    with pytest.raises(fairgain.InputError, match=message):
        analyze(spoil(outcomes()), name)
    assert not Path("out").exists()


def test_a_flipped_sign_and_games_that_lira_cannot_split_are_named():
    frame = outcomes()
    assert "check their sign" not in str(analyze(frame).summary["notes"])
    assert "check their sign" in str(analyze(frame.assign(loss=-frame["loss"])).summary["notes"])
    frame.assign(member=frame["game"] % 4 > 1).to_csv("games.csv", index=False)
    done = run("fairgain", "analyze", "games.csv", "--out", "o", "--attack", "lira", check=False)
    assert (done.returncode, "both halves" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fail_above_risk": 2.5}, r"pass the risk gate at 2\.5; .* play \d+ games"),
        ({"fail_above_risk": 1.5, "attack": "lira"}, "pass the risk gate"),  # Half of them count.
        ({"fail_above_unfairness": 4.5}, r"among 6 users, unfairness is 4\.47 at most"),
    ],
)
def test_a_gate_beyond_what_the_games_can_show_is_refused(options, message):
    outcomes().to_csv("games.csv", index=False)
    with pytest.raises(InputError, match=message):
        run_analyze("games.csv", out="o", **options)
    assert not Path("o").exists()


def test_a_gate_is_refused_where_the_games_are_many_but_one_sided():
    frame = outcomes()
    frame.to_csv("even.csv", index=False)
    [gate] = run_analyze("even.csv", fail_above_risk=1.5).summary["gates"]
    assert gate["tested"]
    frame.assign(member=frame["game"] > 2).to_csv("uneven.csv", index=False)
    with pytest.raises(InputError, match="each user in half of the games"):
        run_analyze("uneven.csv", fail_above_risk=1.5)
