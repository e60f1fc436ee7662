"""The γ1/γ2 regulariser, whose per-example gradients need second derivatives."""
