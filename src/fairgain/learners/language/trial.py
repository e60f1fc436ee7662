"""Whether a pretrained model can be adapted, from a trial against its own plain forward pass."""

import warnings
from functools import cache
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from fairgain.data.tables.tokens import PADDING
from fairgain.errors import InputError
from fairgain.learners.language.network import Adapted, Adapting
from fairgain.learners.networks.opacus_norms import with_norms
from fairgain.learners.tasks import Classification, NextToken

_TEXTS = [[5, 6, 7, 8, 9], [5, 6, 9]]


@cache
def obstacle_to_adapting(settings: Adapting, classes: int) -> str | None:
    """Return why the model cannot be adapted, if so."""
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Full backward hook is firing")
            torch.default_generator.manual_seed(0)
            network = Adapted.fresh(settings, classes)
            if settings.max_tokens > (most := _most_tokens(network.peft.get_base_model())):
                return f"it reads {most:,} tokens at most; --set max_tokens={most} or fewer"
            return _fault(network, classes)
    except InputError as error:
        return str(error)
    except (RuntimeError, AttributeError, TypeError, IndexError) as error:
        return f"its texts' gradients cannot be told apart ({str(error).partition(chr(10))[0]})"


def _most_tokens(model: Any) -> float:
    """RoBERTa and its kin count their positions from after the padding's."""
    tables = (own for name, own in model.named_modules() if name.endswith("position_embeddings"))
    unused = max((getattr(each, "padding_idx", None) or -1 for each in tables), default=-1) + 1
    return (getattr(model.config, "max_position_embeddings", None) or torch.inf) - unused


def _fault(network: Adapted, classes: int) -> str | None:
    """Compare a padded batch's losses and gradient norms with those of each text alone."""
    trained = [each for each in network.parameters() if each.requires_grad]
    for parameter in trained:  # Half of a fresh adapter is 0, and would hide the other half.
        nn.init.normal_(parameter, std=0.02)
    losses, norms, firsts = [], [], []
    for text in map(torch.tensor, _TEXTS):
        logits = network.peft(
            input_ids=text[None], attention_mask=torch.ones_like(text)[None]
        ).logits
        seen = (logits[0, :-1], text[1:]) if classes == 1 else (logits, torch.tensor([0]))
        losses.append(functional.cross_entropy(*seen))
        gradients = torch.autograd.grad(losses[-1], trained, materialize_grads=True)
        norms.append(torch.cat([each.flatten() for each in gradients]).norm())
        firsts.append(logits[0, 0].detach())
    if classes == 1 and not torch.allclose(firsts[0], firsts[1], atol=1e-2):
        return "it sees the tokens that it should predict; give it a --label"

    private = with_norms(network, 1.0, ghost=True)
    texts = nn.utils.rnn.pad_sequence(list(map(torch.tensor, _TEXTS)), True, PADDING)
    task = NextToken() if classes == 1 else Classification()
    found = task.losses(private(texts), torch.zeros(len(texts), dtype=torch.int64))
    if not torch.allclose(found, torch.stack(losses), atol=1e-3):
        return "its last blocks and its output layer cannot be run apart from the rest"
    found.mean().backward()
    if not torch.allclose(private.get_norm_sample(), torch.stack(norms), rtol=1e-3):
        return "its texts' gradients cannot be told apart"
    return None
