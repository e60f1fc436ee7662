"""`fairgain rebalance`: weights that lower the unfairness, proved on fresh games."""
