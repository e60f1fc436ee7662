"""`dp-gbm`: boosted trees on one or two columns each, from Gaussian releases alone."""
