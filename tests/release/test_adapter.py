import html
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import peft
import pytest
import torch
from safetensors.torch import load_file
from support import call, make_language_model, make_messages, unpack
from transformers import AutoTokenizer

import fairgain
from fairgain.release import saved
from fairgain.release.served import load_model
from fairgain.tracking.store import import_mlflow

TEXTS = ["lunch: glad", "my cat and a long day: sad", "work"]
NEW = pd.DataFrame({"message": TEXTS})
QUICK = {"text": "message", "sigma": 0.5, "epochs": 1, "learning_rate": 0.03, "progress": False}


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    return {k: make_language_model(tmp_path_factory.mktemp(k), k) for k in ("gpt2", "bert")}


@pytest.fixture(scope="module")
def writer(bases, tmp_path_factory):
    """The folder of a next-token adapter. Some of its texts were cut."""
    folder = tmp_path_factory.mktemp("private-place")
    make_messages(400).to_csv(folder / "messages.csv", index=False)
    fairgain.train(
        folder / "messages.csv",
        learner=bases["gpt2"],
        settings={"max_tokens": 32},
        measure=0.4,
        out=folder / "model",
        track=False,
        **QUICK,
    )
    return folder / "model"


def entry_of(folder):
    return json.loads(Path(folder, "summary.json").read_text())["results"][0]


def loaded_as_the_card_says():
    code = re.search('<pre id="python">(.*?)</pre>', Path("model/card.html").read_text(), re.S)[1]
    assert "fairgain" not in code
    exec(html.unescape(code), names := {})
    return names["model"]


@torch.no_grad()
def own_perplexities(model, learner, texts):
    """Return them by the library's loss, a text at a time."""
    tokenizer = AutoTokenizer.from_pretrained(learner.removeprefix("hf:"))
    numbers = (torch.tensor([[0, *tokenizer(text).input_ids, 0][:32]]) for text in texts)
    return np.exp([model(input_ids=each, labels=each).loss.item() for each in numbers])


def test_peft_and_mlflow_give_the_perplexities_of_predict(writer, bases, monkeypatch):
    shutil.copytree(writer, "model")
    NEW.to_csv("new.csv", index=False)
    assert call("predict model new.csv --out answers.csv", monkeypatch) == 0
    found = pd.read_csv("answers.csv")["perplexity"].to_numpy()
    automatic = peft.AutoPeftModelForCausalLM.from_pretrained(writer)
    for model in (loaded_as_the_card_says(), automatic):
        assert own_perplexities(model, bases["gpt2"], TEXTS) == pytest.approx(found, rel=1e-4)
    import_mlflow()
    from mlflow import pyfunc

    served = pyfunc.load_model("model/mlflow").predict(NEW)
    assert served["perplexity"].to_numpy() == pytest.approx(found, rel=1e-4)
    with pytest.warns(UserWarning, match="1 text.s. are cut to the model's 32 tokens"):
        load_model("model").predict(pd.DataFrame({"message": ["long " * 9, "short"]}))


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_peft_gives_a_classifiers_probabilities(kind, bases):
    messages = make_messages(240).assign(stars=np.arange(240) % 3 + 1)
    model = fairgain.train(messages, label="stars", learner=bases[kind], **QUICK)
    model.save("model")
    assert model.classes == ("1", "2", "3")
    found = model.predict_proba(NEW)
    assert np.ptp(found, axis=0).max() > 1e-3
    assert fairgain.AdapterModel.load("model").predict_proba(NEW) == pytest.approx(found)
    tokenizer = AutoTokenizer.from_pretrained(bases[kind].removeprefix("hf:"))
    tokenizer.pad_token_id = json.loads(Path("model/model.json").read_text())["pad_token_id"]
    automatic = peft.AutoPeftModelForSequenceClassification.from_pretrained(
        Path("model").resolve(), num_labels=3, pad_token_id=tokenizer.pad_token_id
    )
    for other in (automatic, of_card := loaded_as_the_card_says()):
        logits = other(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits
        assert logits.softmax(dim=1).detach().numpy() == pytest.approx(found, abs=1e-5)
    assert of_card.config.id2label == {0: "1", 1: "2", 2: "3"}


@pytest.mark.parametrize(("kind", "label"), [("gpt2", None), ("bert", "mood")])
def test_the_model_is_the_trained_network_and_shares_nothing_with_it(
    kind, label, bases, monkeypatch
):
    from fairgain.studies.train import run

    seen, train_once = [], run.train_once
    monkeypatch.setattr(run, "train_once", lambda *a: seen.append(train_once(*a)) or seen[0])
    model = fairgain.train(make_messages(), label=label, learner=bases[kind], **QUICK)
    [trained], features = seen, model.encode(NEW)
    [scores] = trained.models.scores(features)
    if not label:
        scores = trained.data.task.array_losses(scores, None)[:, None]
    assert model._logits(features) == pytest.approx(scores, abs=1e-4)
    theirs = {each.data_ptr() for each in trained.models.networks[0].parameters()}
    assert not any(p.grad is not None or p.data_ptr() in theirs for p in model.peft.parameters())


def test_it_measures_itself_against_the_pretrained_model(writer, bases):
    entry, texts = entry_of(writer), make_messages(100, seed=1)["message"]
    model = load_model(writer).peft
    adapted = np.log(own_perplexities(model, bases["gpt2"], texts)).mean()
    with model.disable_adapter():
        pretrained = np.log(own_perplexities(model, bases["gpt2"], texts)).mean()
    assert np.log(entry["perplexity"]) == pytest.approx(adapted, abs=0.15)
    assert np.log(entry["pretrained_perplexity"]) == pytest.approx(pretrained, abs=0.15)
    assert np.log(entry["perplexity_ratio"]) == pytest.approx(adapted - pretrained, abs=0.08)
    assert entry["verdict"] == "better than pretrained"


def test_the_folder_holds_only_what_the_ledger_covers(writer):
    entry = entry_of(writer)
    stages = [each["stage"] for each in entry["ledger"] if each["stage"] != "uncovered"]
    assert stages == ["sizing", "training", "measuring"]
    assert "the base model's own training" in entry["epsilon_scope"].partition("Not covered")[2]
    assert all(".lora_" in name for name in load_file(writer / "adapter_model.safetensors"))
    for path in writer.rglob("*"):
        if path.is_file() and "code" not in path.parts:
            assert not re.search(rb"private-place|are cut to|my cat", path.read_bytes()), path
    card = (writer / "card.html").read_text().partition("<main>")[2]
    text = re.sub("<.*?>", "", card)
    assert entry["settings"]["revision"] in text
    assert "covers only the fine-tuning" in text
    assert not re.search("class|column|guessing|Do not publish", text)


def test_the_command_with_people_groups_and_held_out_texts(bases, monkeypatch, capsys):
    make_messages(200).to_csv("messages.csv", index=False)
    others = make_messages(100, seed=1)
    others.assign(sender=others["sender"] + 1000).to_csv("others.csv", index=False)
    Path("schema.yaml").write_text("columns: {message: {type: text}}\ngroups: {mood: [glad, sad]}")
    command = (
        f"train messages.csv --text message --user sender --learner {bases['gpt2']} --epsilon 8 "
        "--rows-per-person 2 --held-out others.csv --group mood --schema schema.yaml --epochs 1 "
        "--set max_tokens=32 --out model --no-track"
    )
    assert call(command, monkeypatch) == 0
    said, entry = capsys.readouterr(), entry_of("model")
    assert re.search(r"steps: (\d+)/\1", said.err)
    assert "are cut to 32 tokens" in said.out
    assert re.search("mood = sad: perplexity .* the pretrained model's .* their ratio", said.out)
    assert not re.search("class|column|guessing|accuracy", said.out + said.err)
    assert entry["epsilon_upper"] <= 8
    assert entry["held_out_rows"] == pytest.approx(100, abs=20)
    assert [each["measured_rows"] for each in entry["groups"]] == pytest.approx([50, 50], abs=25)


@pytest.mark.parametrize("name", ["adapter_config.json", "adapter_model.safetensors"])
def test_each_file_is_checked_and_kept_once_it_is_the_users(name, writer, monkeypatch):
    shutil.copytree(writer, "model")
    model = load_model("model")
    NEW.to_csv("new.csv", index=False)
    assert call(f"predict model new.csv --out model/{name} --replace", monkeypatch) == 2
    with pytest.raises(fairgain.InputError, match="add --replace"):
        model.save("model")
    Path("model/fairgain.json").unlink()
    model.save("model", replace=True)
    Path("model", name).write_bytes(Path("model", name).read_bytes() + b" ")
    with pytest.raises(fairgain.InputError, match=f"{name} is damaged"):
        load_model("model")
    with pytest.raises(fairgain.InputError, match=f"{name} is in the way"):
        model.save("model", replace=True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --epsilon 3 --defense label", "--defense label is for a classifier"),
        ("train --epsilon 3 --method early-stopping", "early-stopping is for a classifier"),
        ("train --epsilon 3 --method boundary", "method boundary cannot train"),
        ("train --epsilon 3 --method fair-no-regret", "takes no --learner"),
        ("train --epsilon 3 --schema-epsilon 1", "nothing to choose"),
        ("train --epsilon 3 --label sender --task regression", "leave out --task regression"),
        ("calibrate --max-advantage 0.2", "calibrate compares a classifier's accuracy"),
    ],
)
def test_what_makes_no_sense_is_refused(command, message, bases, monkeypatch, capsys):
    make_messages().to_csv("messages.csv", index=False)
    rest = f"messages.csv --text message --learner {bases['gpt2']} --out model --no-track"
    assert call(f"{command} {rest}", monkeypatch) == 2
    assert message in " ".join(capsys.readouterr().err.split())
    assert not Path("model").exists()


@pytest.mark.parametrize("number", range(4, saved.FORMAT + 1))
def test_a_stored_adapter_predicts_what_it_did(number):
    unpack(f"adapter-{number}")
    assert load_model("writer").predict("new.csv") == pytest.approx(np.load("writer.npy"), rel=1e-4)
    chances = load_model("classifier").predict_proba("new.csv")
    assert chances == pytest.approx(np.load("classifier.npy"), abs=1e-5)


def test_a_missing_base_folder_is_named_and_not_sought_on_the_hub():
    unpack("adapter-4")
    [column] = json.loads(Path("writer/model.json").read_text())["schema"]["columns"]
    shutil.rmtree(column["model"])
    with pytest.raises(fairgain.InputError, match=f"folder '{column['model']}' is not found"):
        load_model("writer").predict("new.csv")
