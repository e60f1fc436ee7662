"""The fast engine: the mathematics of Opacus, for many models at once.

It stacks models in one flat buffer, swaps the linear, convolution and group-norm layers for stacked
ones, and leaves the rest to autograd. A single backward pass gives each layer's output gradients,
and from them both the per-example norms and the clipped sum. Noise is drawn straight into the
gradient buffer.

- `step`: the one DP-SGD step, with its noise, clipping by chunks and optimiser.
- `fused`, `fused_kernel`: the same step for narrow ReLU networks on a CPU, as one kernel that takes
  a model through a whole epoch without torch or Lightning.
- `stack`, `layers`: the flat buffers, and the layers that note what their gradients are made of.
- `gradients`: per-example gradients held whole, as outer products, or as sums with Gram norms.
- `products`, `sparse`, `taps`, `vectors`: CPU kernels that skip the zeros of one-hot rows, ReLU and
  pooling, which changes no sum. Large dense products go to oneDNN where it beats torch's default.
- `batches`: each model's own Poisson batches.

Its memory comes from a fixed budget for the weights and the optimiser, and as much again for a
chunk of a batch. On a GPU the rows stay on the device, where batches and noise are drawn. A step
never waits for the host, and its number of kernels does not grow with the stack.
"""
