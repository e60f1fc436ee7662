"""Fine-tuning a pretrained language model by LoRA.

The model becomes a network for the opacus engine, whose records are token numbers. `base` holds the
frozen weights and their outputs, which a process's models share, and `vocabulary` is the output
layer. The task `NextToken` reads the outputs.
"""
