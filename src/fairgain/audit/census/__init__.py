"""Everyone's risk and gain from a few dozen models. These are estimates, and bound nothing.

docs/census.md has the outline. These are the steps' finer points:

- `contrasts`: one model can tilt many rows the same way. A part of those tilts is removed, and the
  signal that goes with it is put back by a regression; with more models, less is removed.
  Probabilities of exactly 0 or 1 are placed just beyond all others.
- The leak test: if nothing leaks, the model that leaves a person out scores them no lower than the
  other three do. Half of its level goes to the sum over everyone (a normal approximation), and half
  to the clearest single person, or under 12 models to a sum weighted by reach (Chernoff bounds).
- `insides`: at one to five checkpoints, the first 8 models note each row's margin, its clipped
  gradient and its reach. That is the gradient's norm in units of all rows' second moment, layer by
  layer. Linear, Conv2d, Embedding and LoRA layers count, and wide ones are projected at random. For
  dp-gbm, the leaves' curvatures play that part.
- `similar`: from 12 models on, or without insides, cross-fitted regressions add what a row's label,
  mean score, spread and leverage say.
- `shrinkage`: a separation's interval is the posterior's, widened for the error that all rows
  share. `together` takes that error from a jackknife over blocks; under 12 models it is the
  regression's own.
- `fit`: a gain blends a Gaussian fit with the counted answers, which weigh half at 400 models. From
  20 confirming games on, separation and gain are the mean of both stages, weighted by precision,
  and where the two disagree, the games win.
- Defenses: `hiding` treats roundD and topK. Under label and flipP, the estimates follow from the
  chances of a right answer, in and out, and for a confirmed person only the games count.
"""
