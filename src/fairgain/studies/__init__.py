"""The computations: a package for each study, over the modules that they share."""
