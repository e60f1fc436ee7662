"""An ordinary Opacus training loop, as a Procedure whose ε fairgain tests.

    cd examples
    fairgain audit adult --learner opacus_loop:procedure --canaries 12 \\
        --users 2 --select random --train-size 200 --games 400 --out audit

The command exits with code 3 if a certified risk exceeds the claim, so it can be a test in CI.
The loop is cut to four steps, so that the games take seconds. Its models are too weak to use.
"""

import warnings

import torch
from opacus import PrivacyEngine
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import fairgain

EPSILON, DELTA = 1.0, 1e-5
SIGMA, CLIP, STEPS, EPOCHS = 6.0, 1.0, 2, 2
"""Two Poisson batches an epoch. A test holds this to ε = 1."""
SCALES = {
    "age": 100,
    "education-num": 16,
    "capital-gain": 100_000,
    "capital-loss": 5000,
    "hours-per-week": 100,
}
"""Public constants. Scales that were fitted to the rows would be outside ε."""


def encode(features):
    scaled = features[list(SCALES)] / list(SCALES.values())
    return torch.tensor(scaled.to_numpy(), dtype=torch.float32)


class Classifier:
    def __init__(self, network):
        self.network = network

    def predict_proba(self, features):
        with torch.no_grad():
            return self.network(encode(features)).double().softmax(dim=1)


def make_private(features, labels, seed):
    torch.manual_seed(seed)
    network = nn.Linear(len(SCALES), 2)
    nn.init.zeros_(network.weight)
    nn.init.zeros_(network.bias)
    rows = TensorDataset(encode(features), torch.tensor((labels == ">50K").to_numpy()).long())
    private, optimizer, batches = PrivacyEngine().make_private(
        module=network,
        optimizer=torch.optim.SGD(network.parameters(), lr=0.5),
        data_loader=DataLoader(rows, batch_size=-(-len(rows) // STEPS)),
        noise_multiplier=SIGMA,
        max_grad_norm=CLIP,
    )
    # Opacus would divide by a number that depends on who is in, which its ε does not allow for.
    optimizer.expected_batch_size = 100
    return private, optimizer, batches


def fit(features, labels, seed, make_private=make_private):
    with warnings.catch_warnings(action="ignore"):  # Opacus warns of every fast generator.
        network, optimizer, batches = make_private(features, labels, seed)
        for _ in range(EPOCHS):
            for inputs, targets in batches:
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(inputs), targets).backward()
                optimizer.step()
    return Classifier(network)


procedure = fairgain.Procedure(fit, epsilon=EPSILON, delta=DELTA)
