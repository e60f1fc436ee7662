"""Networks that read a table's row as a sequence, with dropout wherever attention takes it."""

import torch
from opacus.layers import DPLSTM
from torch import nn
from torch.nn import functional

WIDTH, DROP = 4, 0.3


class Sequence(nn.Module):
    """`mix` takes this module, the lifted row of shape (batch, places, WIDTH), and the row."""

    def __init__(self, inputs, classes, mix, **parts):
        super().__init__()
        self.lift, self.head = nn.Linear(1, WIDTH), nn.Linear(inputs * WIDTH, classes)
        self.mix = mix
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.head(self.mix(self, self.lift(x[..., None]), x).tanh().flatten(1))


def encoder_layer(**options):
    return nn.TransformerEncoderLayer(WIDTH, 2, 6, DROP, **{"batch_first": True} | options)


def padding(x):
    return (x < 0.3) & (torch.arange(x.shape[1]) > 0)


def by_keyword(inputs, classes):
    def mix(net, h, x):
        return functional.scaled_dot_product_attention(h, h, h, dropout_p=DROP * net.training)

    return Sequence(inputs, classes, mix)


def by_position(inputs, classes):
    def mix(net, h, x):
        h = net.norm(h)[:, None]
        return functional.scaled_dot_product_attention(h, h, h, None, DROP * net.training, True)

    return Sequence(inputs, classes, mix, norm=nn.LayerNorm(WIDTH))


def own_mask(inputs, classes):
    def mix(net, h, x):
        weights = (h @ h.mT).softmax(dim=-1)
        return (weights * (torch.rand_like(weights) > DROP) if net.training else weights) @ h

    return Sequence(inputs, classes, mix)


def multihead(inputs, classes):
    attend = nn.MultiheadAttention(WIDTH, 2, DROP, add_bias_kv=True, batch_first=True)
    return Sequence(inputs, classes, lambda net, h, x: net.attend(h, h, h)[0], attend=attend)


def padded_encoder(inputs, classes):
    def mix(net, h, x):
        return net.encode(h, src_key_padding_mask=padding(x))

    return Sequence(inputs, classes, mix, encode=nn.TransformerEncoder(encoder_layer(), 2))


def causal_time_first(inputs, classes):
    def mix(net, h, x):
        mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
        return net.encode(h.transpose(0, 1), mask, is_causal=True).transpose(0, 1)

    return Sequence(inputs, classes, mix, encode=encoder_layer(batch_first=False))


def frozen_attention(inputs, classes):
    encode = encoder_layer().requires_grad_(False)
    return Sequence(inputs, classes, lambda net, h, x: net.encode(h), encode=encode)


def with_places(inputs, classes, mix):
    return Sequence(inputs, classes, mix, places=nn.Embedding(inputs, WIDTH))


def row_of_ids(inputs, classes):
    return with_places(inputs, classes, lambda n, h, x: h + n.places(torch.arange(inputs)[None]))


def flat_ids(inputs, classes):
    return with_places(inputs, classes, lambda n, h, x: h + n.places(torch.arange(inputs)))


def expanded_ids(inputs, classes):
    def mix(net, h, x):
        return h + net.places(torch.arange(inputs).expand(len(x), -1))

    return with_places(inputs, classes, mix)


def faint_ids(inputs, classes):
    """Too faint for a comparison of norms to notice."""
    return with_places(inputs, classes, lambda n, h, x: h + 1e-4 * n.places(torch.arange(inputs)))


def sliced_table(inputs, classes):
    return with_places(inputs, classes, lambda net, h, x: h + net.places.weight[: x.shape[1]])


def parameter(inputs, classes):
    places = nn.Parameter(torch.randn(1, inputs, WIDTH))
    return Sequence(inputs, classes, lambda net, h, x: h + net.places, places=places)


def parameter_and_dropout(inputs, classes):
    parts = {"places": nn.Parameter(torch.randn(inputs, WIDTH)), "drop": nn.Dropout(DROP)}
    return Sequence(inputs, classes, lambda net, h, x: net.drop(h + net.places), **parts)


def one_table(inputs, classes):
    """Tokens with padding and places share an embedding, and there is one logit."""

    def mix(net, h, x):
        return h + net.table((3 * x).long()) + net.table(torch.arange(inputs)[None])

    return Sequence(inputs, 1, mix, table=nn.Embedding(inputs + 4, WIDTH, padding_idx=1))


class Relative(nn.Module):
    def __init__(self, places):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(places, places))

    def forward(self, h, hidden=None):
        scores = h @ h.mT + self.bias
        if hidden is not None:
            scores = scores.masked_fill(hidden[:, None], -1e4)
        return scores.softmax(dim=-1) @ h


def rare_mask(inputs, classes):
    """The mask hides nothing in the records whose norms the trial compares."""

    def mix(net, h, x):
        return net.attend(h, hidden=x == 0)

    return Sequence(inputs, classes, mix, attend=Relative(inputs))


def behind_front(inputs, classes):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        front = nn.Linear(inputs, inputs).requires_grad_(False)
    return nn.Sequential(front, multihead(inputs, classes))


def recurrent_time_first(inputs, classes):
    def mix(net, h, x):
        return net.recur(h.transpose(0, 1))[0].transpose(0, 1)

    return Sequence(inputs, classes, mix, recur=DPLSTM(WIDTH, WIDTH))


class Branch(nn.Module):
    def forward(self, h):
        return h if h.isfinite().all() else h.nan_to_num()


def branching(inputs, classes):
    def mix(net, h, x):
        return net.clean(h + net.where(torch.arange(inputs)))

    return Sequence(inputs, classes, mix, where=nn.Embedding(inputs, WIDTH), clean=Branch())


def listed(inputs, classes):
    network = with_places(inputs, classes, lambda net, h, x: h + 1e-6 * net.kept[0])
    network.kept = [network.places.weight]
    return network


def batch_as_sequence(inputs, classes):
    encode = encoder_layer(batch_first=False)
    return Sequence(inputs, classes, lambda net, h, x: net.encode(h), encode=encode)


def pretrained():
    return type("Model", (nn.Linear,), {"__module__": "transformers.models"})(6, 2)
