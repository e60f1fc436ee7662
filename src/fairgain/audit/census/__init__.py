"""Everyone's risk and gain from a few dozen models. These are estimates, and bound nothing."""
