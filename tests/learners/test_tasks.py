"""Classification, and the parts that follow any task. `test_parity` has the engines."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from learners.test_parity import mean_squared_error, with_real_labels
from support import make_training_set
from torch.nn.utils import parameters_to_vector

from fairgain.learners.networks import derivatives
from fairgain.learners.networks.regulariser import forms
from fairgain.learners.registry import make_learner
from fairgain.learners.tasks import Classification

CHANCES = np.array([[0.7, 0.2, 0.1], [0.25, 0.25, 0.5]])
LABELS = np.array([1, 2])


def test_the_loss_is_minus_the_log_of_the_labels_chance_for_any_leading_axes():
    task, logits, expected = Classification(), np.log(CHANCES) + 5, -np.log([0.2, 0.5])
    outputs, labels = torch.tensor(logits), torch.tensor(LABELS)
    for axes in (0, slice(None), None):
        np.testing.assert_allclose(task.losses(outputs[axes], labels[axes]), expected[axes])
    np.testing.assert_allclose(task.array_losses(logits[None], LABELS), expected[None])
    np.testing.assert_allclose(task.gradients(outputs, labels), CHANCES - np.eye(3)[LABELS])


def test_the_likeliest_class_is_right_for_each_model():
    outputs = np.stack([CHANCES, CHANCES[:, [1, 0, 2]]])
    assert Classification().correct(outputs, LABELS).tolist() == [[False, True], [True, True]]
    assert Classification().correct(np.eye(300), np.arange(300)).all()


def test_a_task_does_not_import_torch():
    code = "import sys, fairgain.learners.tasks; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("chunk", [1, 16], ids=["one by one", "mapped"])
def test_derivatives_follow_the_task(chunk):
    data, network = with_real_labels(make_training_set(5, 0)), torch.nn.Linear(6, 1)
    features, labels = torch.tensor(data.records.features), torch.tensor(data.records.labels)
    losses = (mean_squared_error(network(features[[i]]), labels[[i]]) for i in range(5))
    each = [torch.autograd.grad(loss, list(network.parameters())) for loss in losses]
    expected = torch.stack(list(map(parameters_to_vector, each)))
    found = derivatives.Derivatives(network, data.task, torch.device("cpu"), chunk)
    torch.testing.assert_close(found.norms(features, labels), expected.norm(dim=1))
    torch.testing.assert_close(found.gradient(features, labels, torch.ones(5)), expected.sum(0))


@pytest.mark.parametrize("method", forms.FORMS)
@pytest.mark.parametrize("dense", [True, False])
def test_a_regulariser_without_a_penalty_trains_the_task_as_dpsgd_does(method, dense, monkeypatch):
    if not dense:
        monkeypatch.setattr(forms, "dense_chain", lambda *_: None)
    data = replace(with_real_labels(make_training_set(16, 0)), groups=np.zeros(16, np.int64))
    options = {"epochs": 3, "optimizer": "sgd", "learning_rate": 0.1, "gamma1": 0, "gamma2": 0}
    plain, regularised = (
        make_learner("small-fc", options | {"method": each})
        .fit(data, np.ones((1, 0), bool), [0], "cpu")
        .scores(data.records.features)
        for each in ("dpsgd", method)
    )
    np.testing.assert_allclose(regularised, plain, atol=1e-5)
