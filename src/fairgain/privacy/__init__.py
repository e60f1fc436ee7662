"""Accounting and noise calibration: the only place that computes an upper bound on ε."""
