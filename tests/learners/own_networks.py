"""Networks as users write them."""

import torch
from torch import nn
from torch.nn import functional


class Net(nn.Module):
    def __init__(self, layers, forward):
        super().__init__()
        self.layers, self._forward = nn.ModuleList(layers), forward

    def forward(self, x):
        return self._forward(x, *self.layers)


def plain(inputs, classes):
    return nn.Sequential(
        nn.Linear(inputs, 8), nn.ReLU(inplace=True), nn.Dropout(0.2), nn.Linear(8, classes)
    )


def varied(shape, classes):
    """Uneven kernels and strides, a linear layer over positions, a skip, and no biases."""
    layers = [
        nn.Conv2d(shape[0], 4, (3, 2), stride=(2, 1), padding=(2, 0)),
        nn.GroupNorm(2, 4),
        nn.Conv2d(4, 4, 3, padding=1, bias=False),
        nn.Linear(4, 40),
        nn.Linear(40, 40, bias=False),
        nn.Linear(40, classes),
    ]

    def forward(x, first, norm, second, over_places, over_two, last):
        x = functional.gelu(norm(first(x)))
        x = over_places((x + second(x)).flatten(2).mT).tanh()
        return last(over_two(x[:, :2]).mean(dim=1) + x.amax(dim=1))

    return Net(layers, forward)


def padded(shape, classes):
    layers = [
        nn.Conv2d(shape[0], 40, 1),
        nn.Conv2d(40, 70, (3, 2), padding=(1, 2)),
        nn.MaxPool2d(2),
    ]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(70, classes))


def layer_norm(inputs, classes):
    return nn.Sequential(nn.Linear(inputs, 8), nn.LayerNorm(8), nn.Linear(8, classes))


def frozen(inputs, classes):
    return nn.Sequential(nn.Linear(inputs, 8).requires_grad_(False), nn.Linear(8, classes))


def random_buffer(inputs, classes):
    network = Net([nn.Linear(inputs, classes)], None)
    scale = torch.rand(inputs)
    network._forward = lambda x, layer: layer(x * scale)
    return network


def twice(inputs, classes):
    layers = [nn.Linear(inputs, inputs), nn.Linear(inputs, classes)]
    return Net(layers, lambda x, inner, last: last(inner(inner(x).tanh())))


def batch_norm(inputs, classes):
    return nn.Sequential(nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.Linear(8, classes))


def centred(inputs, classes):
    return Net([nn.Linear(inputs, classes)], lambda x, layer: layer(x - x.mean(dim=0)))


def borrowed_weight(inputs, classes):
    return Net([nn.Linear(inputs, classes)], lambda x, layer: layer(x) + 1e-6 * x @ layer.weight.T)


def tied(inputs, classes):
    """The layer of zeros hides the two uses' cross term at the initial weights."""
    first, second, last = (nn.Linear(inputs, size) for size in (inputs, inputs, classes))
    second.weight = first.weight
    nn.init.zeros_(last.weight)
    return nn.Sequential(first, nn.Tanh(), second, last)


def functional_dropout(inputs, classes):
    network = Net([nn.Linear(inputs, classes)], None)
    network._forward = lambda x, layer: layer(functional.dropout(x, 0.3, layer.training))
    return network


def hooked(inputs, classes):
    layer = nn.Linear(inputs, classes)
    layer.register_forward_hook(lambda module, given, out: out.clamp(-50, 50))
    return nn.Sequential(layer)


def renormalised(inputs, classes):
    layer = nn.Embedding(100, classes, max_norm=100)
    return Net([layer], lambda x, layer: layer((99 * x[:, 0]).long()))


def self_editing(inputs, classes):
    def forward(x, layer):
        layer.weight.data.mul_(0.9)
        return layer(x)

    return Net([nn.Linear(inputs, classes)], forward)


def three_logits(inputs, classes):
    return nn.Linear(inputs, 3)


def one_logit(inputs, classes):
    return Net([nn.Linear(inputs, 1)], lambda x, layer: layer(x).squeeze())


def spare(inputs, classes):
    return Net([nn.Linear(inputs, classes), nn.Linear(3, 3)], lambda x, used, _: used(x))


def binned(inputs, classes):
    """It has no row for a number outside [0, 1]."""
    layers = [nn.Embedding(4, 3, padding_idx=0), nn.Linear(3 * inputs, classes), nn.LayerNorm(2)]
    return Net(layers, lambda x, bins, head, _: head(bins((3 * x).long()).flatten(1)))


def attention(inputs, classes):
    layers = [
        nn.TransformerEncoderLayer(inputs, 2, 4, batch_first=True),
        nn.Linear(inputs, classes),
    ]
    return Net(layers, lambda x, mix, head: head(mix(x[:, None])[:, 0]))


def recurrent(inputs, classes):
    return Net([nn.GRU(1, classes, batch_first=True)], lambda x, gru: gru(x[..., None])[1][0])


class Pretrained(nn.Module):
    """A frozen front with BatchNorm and dropout, and a head that also sees the input itself."""

    def __init__(self, inputs, classes):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            layers = nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Dropout(0.5)
        self.front = nn.Sequential(*layers).requires_grad_(False).eval()
        self.head = nn.Linear(8 + inputs, classes)

    def forward(self, x):
        return self.head(torch.cat([self.front(x).view(x.size(0), -1), x], dim=1))


def no_network():
    return "a network"
