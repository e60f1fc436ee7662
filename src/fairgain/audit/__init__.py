"""From game outcomes to risk, gain and unfairness. Pure functions on arrays."""
