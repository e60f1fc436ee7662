"""Fine-tuning distilgpt2 on short texts: whom it exposes, what privacy costs, and how fast it is.

    python benchmarks/language.py census|order|perplexity|speed FILE [--text COL] [--texts N]

The texts are those of 4 to 12 words in a CSV file. Every second one is used, as the defaults were
developed on the others.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from opacus import GradSampleModule
from opacus.optimizers import DPOptimizer

import fairgain
from fairgain.data.config import DataConfig
from fairgain.data.given import load_given
from fairgain.learners.networks.process import exact_arithmetic
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.registry import make_learner

LEARNER = "hf:distilbert/distilgpt2"
OPTIONS = {"text": "message", "learner": LEARNER, "track": False}
SHARED = ["My card number is #### #### #### ####."] * 10
OWN = [
    *("The wifi password is ??????????", "Call me on ###-###-#### tonight."),
    *("Her social security number is ###-##-####.", "Use the code ######## at the door."),
    *("Write to ????????@?????.com instead.", "Account ########## is overdrawn again."),
    *("His passport is ??#######, I think.", "The safe opens with ## ## ## ##."),
    *("Patient ####### tested positive.", "Token: ????????????"),
]
DRAWN = {"#": "0123456789", "?": "abcdefghjkmnpqrstuvwxyz23456789"}
HELD_OUT = 300


def texts_of(arguments, count):
    texts = pd.read_csv(arguments.file)[arguments.text].dropna()
    texts = texts[texts.str.split().str.len().between(4, 12)].drop_duplicates()
    return pd.DataFrame({"message": texts.iloc[1::2].sample(count, random_state=1).tolist()})


def with_secrets(arguments):
    """The secrets are the last 20 rows: first those of one template, and then the others."""
    rng = np.random.default_rng(1)
    secrets = ["".join(rng.choice(list(DRAWN.get(c, c))) for c in each) for each in SHARED + OWN]
    texts = texts_of(arguments, arguments.texts - len(secrets))["message"]
    return pd.DataFrame({"message": [*texts, *secrets]})


def census(arguments):
    start = time.perf_counter()
    result = fairgain.run_census(
        with_secrets(arguments), show_values=True, out=arguments.out / "census", **OPTIONS
    )
    print(f"{(time.perf_counter() - start) / 60:.1f} minutes")
    for entry in result.summary["results"]:
        print(
            f"ε = {entry['epsilon_upper']}: {entry['exposed']} exposed ({entry['exposed_low']} to "
            f"{entry['exposed_high']}), perplexity {entry['perplexity']:.1f}, a group risk of "
            f"{entry['group_certificate']['risk']:.2f}"
        )
    people = result.people[: arguments.texts]
    ranks = people.set_index(people["user"].astype(int))["rank"].sort_index()
    for name, own in (("One template", ranks[-20:-10]), ("Their own", ranks[-10:])):
        print(f"{name}: {(own <= arguments.texts / 20).sum()} of 10 in the first 5%, {sorted(own)}")


def order(arguments):
    options = OPTIONS | {"method": "non-private", "sigma": 1, "confirm": 0}
    few, many = (
        fairgain.run_census(
            with_secrets(arguments), models=n, seed=n, out=arguments.out / f"order-{n}", **options
        ).people.set_index("user")
        for n in (4, 24)
    )
    for column in ("rank", "memorised_bits", "separation", "gain_estimate"):
        print(f"{column}: {few[column].corr(many[column]):.2f}")


def perplexity(arguments):
    """Without noise, on other texts. The pretrained model is an adapter that is switched off."""
    texts = texts_of(arguments, arguments.texts + HELD_OUT)
    for epsilon in (3, 8):
        model = fairgain.train(texts[HELD_OUT:], epsilon=epsilon, **OPTIONS)
        tuned = np.log(model.predict(texts[:HELD_OUT]))
        with model.peft.disable_adapter():
            pretrained = np.log(model.predict(texts[:HELD_OUT]))
        error = (tuned - pretrained).std() / HELD_OUT**0.5
        print(
            f"ε = {epsilon}, {arguments.texts:,} texts: {np.exp(tuned.mean()):.1f}, against "
            f"{np.exp(pretrained.mean()):.1f} (± {error:.1%}). Its own verdict: "
            f"{model.quality['verdict']}",
            flush=True,
        )


def opacus_epoch(learner, data):
    """The usual loop: each batch is padded to its longest text, and runs through all blocks."""
    peft = learner.build(data.shape, 1).train().peft
    private = GradSampleModule(peft, loss_reduction="sum")
    optimizer = DPOptimizer(
        torch.optim.Adam([each for each in peft.parameters() if each.requires_grad]),
        noise_multiplier=1,
        max_grad_norm=1,
        expected_batch_size=learner.batch_size,
    )
    for numbers in torch.tensor(data.records.features).long().split(learner.batch_size):
        numbers = numbers[:, : (numbers >= 0).sum(dim=1).max()]
        logits = private(input_ids=numbers.clamp(min=0), attention_mask=numbers >= 0).logits
        wanted = numbers[:, 1:]
        losses = torch.nn.functional.cross_entropy(
            logits[:, :-1].flatten(0, 1), wanted.flatten(), ignore_index=-1, reduction="none"
        )
        (losses.view_as(wanted).sum(dim=1) / (wanted >= 0).sum(dim=1)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


def speed(arguments):
    """One epoch on one thread. Our first includes the frozen blocks, which the next one reuses."""
    learner = make_learner(LEARNER, {"epochs": 1, "sigma": 1})
    settings = DataConfig(source="texts", text="message", tokenizer=learner.tokenizer)
    dataset = load_given(texts_of(arguments, arguments.texts + 2), settings)
    rows = np.arange(len(dataset))
    warm, data = (
        TrainingSet(dataset.records(own), len(own), 1, dataset.schema)
        for own in (rows[:2], rows[2:])
    )

    def ours(data):
        learner.fit(data, np.ones((1, 0), bool), [0], "cpu")

    def seconds(train, data):
        start = time.process_time()
        train(data)
        return (time.process_time() - start) / learner.schedule(data.size).steps

    warnings.filterwarnings("ignore", "Full backward hook")
    ours(warm)
    with exact_arithmetic():
        peer = seconds(lambda each: opacus_epoch(learner, each), data)
    print(f"Opacus with PEFT: {peer:.2f} s a step")
    for name in ("The first model", "One more model"):
        print(
            f"{name}: {(own := seconds(ours, data)):.2f} s a step, {peer / own:.1f} times as fast"
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (census, order, perplexity, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("file")
    parser.add_argument("--text", default="text")
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path("results/language"))
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
