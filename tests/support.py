"""What several test files share."""

import os
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairgain.audit.outcomes import Outcomes
from fairgain.cli import main
from fairgain.data.dataset import Records
from fairgain.learners.protocol import TrainingSet

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
TINY = {"games": 20, "users": 10, "epochs": 2, "sigma": 0.1, "workers": 1, "progress": False}


def unpack(fixture):
    """Unpack a stored fixture into the current folder."""
    with tarfile.open(FIXTURES / f"{fixture}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4 on.
        archive.extractall()


def needs_gpu(test):
    import torch

    return pytest.mark.gpu(pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")(test))


def make_table(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    age, job = rng.integers(18, 80, rows), rng.choice(["clerk", "cook", "nurse"], rows)
    rich = (age - 49) / 10 + (job == "nurse") + rng.normal(size=rows) > 0
    hours = rng.normal(40, 8, rows).round(1)
    return pd.DataFrame(
        {"age": age, "job": job, "hours": hours, "income": np.where(rich, "high", "low")}
    )


def make_training_set(base=64, users=4, shape=(6,), classes=2, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.random((base + users, *shape), np.float32)
    if len(shape) == 3:  # Brightness tells the class.
        features = (features + 4 * features[:, :1, :1, :1]) / 5
    labels = (features.reshape(len(features), -1)[:, 0] * classes).astype(np.int64)
    return TrainingSet(Records(features, labels), base, classes)


def gaussian_games(rng, shift, games, offset=0.0):
    """A mechanism whose score for user i is normal, and `shift[i]` higher when they are in."""
    member = rng.random((games, len(shift))) < 0.5
    score = offset + shift * member + rng.normal(size=member.shape)
    return Outcomes(member, score, score > 0)


def environment():
    """As in an activated environment."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1"}


def run(*command, check=True):
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, env=environment()
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def call(arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["fairgain", *shlex.split(arguments)])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def shard_times(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("shards/**/*.npz")}


def mlflow_client(folder="."):
    from mlflow import MlflowClient

    return MlflowClient(f"sqlite:///{Path(folder).resolve()}/mlruns/mlflow.db")


def runs_of(client, experiment):
    found = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return sorted(found, key=lambda each: each.info.run_name)


def make_language_model(folder, kind="gpt2", **settings):
    """Save a tiny model with random weights, whose tokens are bytes. Return its learner's name."""
    import tokenizers
    import torch
    import transformers

    marks = ["<end>", "<pad>"]
    alphabet = marks + sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    bytewise = tokenizers.Tokenizer(
        tokenizers.models.BPE({each: number for number, each in enumerate(alphabet)}, [])
    )
    bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise, eos_token="<end>", pad_token="<pad>"
    ).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(alphabet), "bos_token_id": 0, "eos_token_id": 0}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 48, "pad_token_id": 1}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.2, **sizes | settings)
    model = (
        transformers.AutoModelForMaskedLM if "bert" in kind else transformers.AutoModelForCausalLM
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model.from_config(config).save_pretrained(folder)
    return f"hf:{folder}"


def make_messages(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    mood = rng.choice(["glad", "sad"], rows)
    things = ["the rain", "my cat", "a long day", "lunch", "this train", "your note", "work"]
    texts = [f"{' and '.join(rng.choice(things, rng.integers(1, 4)))}: {each}" for each in mood]
    return pd.DataFrame({"sender": np.arange(rows) // 2, "message": texts, "mood": mood})
