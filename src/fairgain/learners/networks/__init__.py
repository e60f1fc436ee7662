"""Neural networks trained with DP-SGD, on two engines.

Both run under Lightning, extend `Engine`, start from the same `nn.Module`, draw their Poisson
batches from `Streams`, and take their loss from the training set's task. They share the `rules`
(how each method scales gradients, and what its noise must cover), the `regulariser`, the `tracing`
of groups' gradients, and the `observers` of each epoch. What those observe is stored in a shard,
and is no part of its key.
"""
