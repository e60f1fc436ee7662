"""`fairgain federated`: who pays for user-level privacy in next-word prediction."""
