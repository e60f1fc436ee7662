"""The commands: a package for each, and the one executor that runs them all."""
