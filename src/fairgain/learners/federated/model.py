"""The recurrent next-word model: what one user does with it, and what it predicts."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

from fairgain.data.text.corpus import START, Tokens
from fairgain.data.text.lexicon import FIRST_WORD
from fairgain.learners.federated.settings import FederatedSettings

SEQUENCE = 20
_LARGEST_GRADIENT = 1.0
"""This keeps a recurrent network's local steps stable. It has no part in the guarantee."""
_LOGITS_AT_ONCE = 2**21


class NextWord(nn.Module):
    """One LSTM layer. Input and output share the embedding, which leaves fewer weights to noise."""

    def __init__(self, tokens: int, units: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(tokens, units) * 0.1)
        self.recurrent = nn.LSTM(units, units, batch_first=True)
        self.bias = nn.Parameter(torch.zeros(tokens))

    def forward(self, tokens: Tensor) -> Tensor:
        """(sequences, length) → (sequences, length, tokens)."""
        scale = self.embedding.shape[1] ** 0.5
        states, _ = self.recurrent(nn.functional.embedding(tokens, self.embedding) * scale)
        return nn.functional.linear(states, self.embedding, self.bias)

    def weights(self) -> Tensor:
        return parameters_to_vector(self.parameters()).detach()

    def load(self, weights: Tensor) -> None:
        # The parameters become views of the vector, and training must not reach the caller's.
        vector_to_parameters(weights.clone(), self.parameters())


def local_update(
    model: NextWord,
    weights: Tensor,
    text: Tokens,
    training: FederatedSettings,
    random: np.random.Generator,
) -> Tensor:
    """How far SGD on random passages of one user's text moves the weights."""
    model.load(weights)
    passages = sliding_window_view(text, min(SEQUENCE + 1, len(text)))
    parameters = list(model.parameters())
    for _ in range(training.local_steps):
        chosen = random.integers(len(passages), size=training.batch_size)
        batch = torch.from_numpy(passages[chosen]).long()
        logits, targets = model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten()
        model.zero_grad()
        nn.functional.cross_entropy(logits, targets, ignore_index=START).backward()
        clip_grad_norm_(parameters, _LARGEST_GRADIENT)
        for parameter in parameters:
            assert parameter.grad is not None
            parameter.data.sub_(parameter.grad, alpha=training.learning_rate)
    return model.weights() - weights


@torch.no_grad()
def predict(model: NextWord, text: Tokens) -> Tokens:
    """The likeliest word, never `<unk>`, for each token after the first. As in training, the
    model starts afresh with every sequence."""
    inputs = np.pad(text[:-1], (0, -(len(text) - 1) % SEQUENCE)).reshape(-1, SEQUENCE)
    guesses = np.empty_like(inputs)
    step = max(_LOGITS_AT_ONCE // (SEQUENCE * len(model.bias)), 1)
    for first in range(0, len(inputs), step):
        logits = model(torch.from_numpy(inputs[first : first + step]).long()).numpy()
        guesses[first : first + step] = logits[..., FIRST_WORD:].argmax(axis=-1) + FIRST_WORD
    return guesses.ravel()[: len(text) - 1]
