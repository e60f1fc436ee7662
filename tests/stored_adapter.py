"""A stored adapter for each task, with a minute base model and the answers that they gave.

After raising the FORMAT of model.json, `python tests/stored_adapter.py` adds
tests/fixtures/adapter-N.tar.xz. The earlier archives never change.
"""

import os
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import transformers
from support import FIXTURES, make_language_model, make_messages

import fairgain
from fairgain.release.saved import FORMAT


def _make_adapters():
    learner = make_language_model("base")
    config = transformers.AutoConfig.from_pretrained("base", n_embd=4, n_positions=64)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained("base")
    messages = make_messages(400)
    messages[:8].to_csv("new.csv", index=False)
    options = {"text": "message", "learner": learner, "epsilon": 8, "settings": {"max_tokens": 64}}
    writer = fairgain.train(messages, **options)
    classifier = fairgain.train(messages, label="mood", **options)
    writer.save("writer")
    classifier.save("classifier")
    np.save("writer.npy", writer.predict("new.csv"))
    np.save("classifier.npy", classifier.predict_proba("new.csv"))


def _kept(member):
    if Path(member.name).name in ("card.html", ".lock"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with (
        tarfile.open(FIXTURES.resolve() / f"adapter-{FORMAT}.tar.xz", "x:xz") as archive,
        tempfile.TemporaryDirectory() as folder,
    ):
        os.chdir(folder)
        _make_adapters()
        archive.add(".", filter=_kept)
