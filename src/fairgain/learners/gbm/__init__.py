"""`dp-gbm`: boosted trees on one or two columns each, from Gaussian releases alone.

`boosting` divides the budget and runs the passes. Only `cuts` and `losses` release anything about
the rows, the second through the compiled `kernels`. `growing` and `smoothing` see nothing but
releases, and `export` writes the booster.
"""
