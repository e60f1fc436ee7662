"""Gradient-boosted trees: two private learners and a plain baseline."""
