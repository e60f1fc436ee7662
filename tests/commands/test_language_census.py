import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, call, make_language_model, make_messages, mlflow_client, runs_of

import fairgain
from fairgain.audit.census.texts import completes, unguessable
from fairgain.audit.gain import gain
from fairgain.data.config import DataConfig, PrivateReading
from fairgain.data.given import load_given
from fairgain.data.tables.tokens import token_numbers
from fairgain.errors import InputError
from fairgain.learners.registry import make_learner
from fairgain.pipeline.start import run_stage
from fairgain.progress import Progress
from fairgain.studies.screening.texts import TEXT_COLUMNS, by_secrets

QUICK = {"text": "message", "workers": 1, "track": False, "progress": False}
ORDINARY = {"method": "non-private", "sigma": 1, "learning_rate": 0.02, "batch_size": 16}


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    return make_language_model(tmp_path_factory.mktemp("model"))


def test_a_stretch_of_digits_is_unguessable_and_one_rare_word_is_not():
    sizes = np.array([[4, 2, 2, 2, 4, 0], [4, 9, 4, 4, 4, 0]])
    surprise = np.array([[1, 4.6, 4.6, 4.6, 1, 20], [1, 15, 1, 1, 1, 20]])
    assert unguessable(surprise, sizes) == pytest.approx([3 * (4.6 - 2.5) / np.log(2), 0])


def test_a_text_is_completed_if_all_of_its_second_half_is_predicted():
    hits = np.array([[0, 0, 1, 1, 0, -1], [1, 1, 1, 0, 1, -1], [1, 1, 1, -1, -1, -1]])
    sizes = np.array([[1, 1, 1, 1, 0, 0], [1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0]])
    assert completes(hits, sizes).tolist() == [True, False, False]


def test_a_person_is_ranked_by_their_text_with_most_at_stake():
    records = pd.DataFrame({"user": [*"aabc"], "exposed_chance": [1, 0.5, 1, 0.01]})
    records = records.assign(
        **dict.fromkeys(TEXT_COLUMNS, 0.0) | {"unguessable_bits": [1, 30, 9, 90]}
    )
    people = by_secrets(records.iloc[[2, 0, 3]], records)
    assert people[["user", "text"]].to_numpy().tolist() == [["a", 1], ["b", 2], ["c", 3]]


def test_the_gain_of_a_text_is_in_shares_of_its_tokens():
    member = np.array([[True], [True], [False]])
    assert gain(member, ~member, np.array([[0.5], [0.7], [0.2]])) == pytest.approx([0.4])


def test_memorised_texts_are_quoted_only_on_request(learner):
    frame = make_messages(90).drop_duplicates("message", ignore_index=True)
    frame.loc[0, "message"] = "<b>x7Qz</b> 9Kd2Vb81 pW4"
    options = QUICK | ORDINARY | {"learner": learner, "canaries": 3, "epochs": 6, "out": "c"}
    result = fairgain.run_census(frame, confirm=0, show_values=True, **options)
    [entry], people = result.summary["results"], result.people
    assert (entry["models"], entry["leak_detected"]) == (4, True)
    assert {"canary-1", "canary-2", "canary-3"} < set(people["user"])
    shards = [np.load(io.BytesIO(path.read_bytes())) for path in Path("c/shards").glob("*/*.npz")]
    bits = np.array([each["scores"][0, 0, :127].sum() / np.log(2) for each in shards])
    is_in = np.array([each["member"][0, 0] for each in shards])
    memorised = people.set_index("user")["memorised_bits"]
    assert memorised["0"] == pytest.approx(bits[is_in].mean() - bits[~is_in].mean(), abs=1e-3)
    assert memorised.median() > 0
    hits = np.concatenate([each["scores"][:, :, 127:] for each in shards])
    shares, member = (
        (hits == 1).sum(2) / (hits >= 0).sum(2),
        np.vstack([s["member"] for s in shards]),
    )
    plain = shares[member].mean() - shares[~member].mean()
    assert people["gain_estimate"].mean() == pytest.approx(plain, abs=1e-3)
    assert (people["unguessable_bits"] * people["exposed_chance"]).is_monotonic_decreasing
    quoted = next(each for each in entry["texts"] if each["user"] == "0")
    assert "".join(part for part, _ in quoted["parts"]) == frame["message"][0]
    page = Path("c/report.html").read_text()
    assert "&lt;b&gt;x7Qz" in re.sub("</?mark>", "", page)

    fairgain.run_census(frame, confirm=0, **options)
    for name in ("report.html", "summary.json", "people.csv"):
        assert "lunch" not in re.sub("</?mark>", "", Path("c", name).read_text())


def test_a_classifier_gets_a_census_too(learner):
    options = QUICK | ORDINARY | {"learner": learner, "label": "mood", "epochs": 4, "confirm": 0}
    frame = make_messages(60)
    frame["message"] += frame["mood"].map({"glad": "!", "sad": "?"})
    [entry] = fairgain.run_census(frame, **options).summary["results"]
    assert entry["auc"] > 0.9
    assert "perplexity" not in entry


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": []}, "name it with --text"),
        ({"defense": "label"}, "only a classifier"),
        ({"sensitive": "mood"}, "not for a language model"),
        ({"method": "boundary"}, "cannot train"),
    ],
)
def test_what_a_language_model_cannot_do_is_refused(learner, options, cause):
    with pytest.raises(InputError, match=cause):
        fairgain.run_census(make_messages(), **QUICK | {"learner": learner} | options)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("quoted.csv", "message"),
        ("bare.csv", "message"),
        ("lines.txt", "column1"),
        ("sheet.xlsx", "message"),
    ],
)
def test_a_file_of_texts_alone_is_one_column(learner, name, column):
    texts = ["one, two; three", "four, five | six", "Dear Ann, hello,"] * 20
    pd.DataFrame({"message": texts}).to_csv("quoted.csv", index=False)
    pd.DataFrame({"message": texts}).to_excel("sheet.xlsx", index=False)
    Path("bare.csv").write_text("\n".join(["message", *texts]))
    Path("lines.txt").write_text("\n".join(texts))
    tokenizer = make_learner(learner, {}).tokenizer
    for kind in (DataConfig, PrivateReading):
        dataset = load_given(name, kind(source=name, text=column, tokenizer=tokenizer))
        assert np.array_equal(dataset.features, token_numbers(texts, dataset.schema.tokens))
    model = fairgain.train(name, text=column, learner=learner, sigma=1, epochs=1, measure=0)
    assert model.predict(name) == pytest.approx(model.predict(texts), rel=1e-4)


def test_the_profile_compares_an_ordinary_model_with_a_private_one_in_mlflow(
    learner, capsys, monkeypatch
):
    params = (ROOT / "params.yaml").read_text().replace("hf:distilbert/distilgpt2", learner)
    params = params.replace("data/messages/messages.csv", "messages.csv")
    params = params.replace("canaries: 5", "canaries: 5\n        epochs: 1\n        games: 2")
    Path("params.yaml").write_text(params.replace("workers: null", "workers: 1"))
    pd.read_csv(ROOT / "data/messages/messages.csv")[:80].to_csv("messages.csv", index=False)
    stages = "prepare tune select play audit compare rebalance census train synthetic report track"
    for stage in stages.split():
        run_stage(stage, "language", Progress(quiet=True))
    client = mlflow_client()
    screened = [
        run for run in runs_of(client, "language/census") if run.data.params["stage"] == "screen"
    ]
    claims = sorted(run.data.metrics.get("epsilon_upper", 0) for run in screened)
    assert claims == pytest.approx([0, 3], abs=0.01)
    assert all(
        run.data.metrics["perplexity"] > 1 for run in (*screened, *runs_of(client, "language"))
    )
    assert call("person results/language/census/messages 1", monkeypatch) == 0
    assert "Your risk" in capsys.readouterr().out
