"""The fast engine: the mathematics of Opacus, for many models at once."""
