"""A next-word model trained by federated averaging, simulated on one machine."""
