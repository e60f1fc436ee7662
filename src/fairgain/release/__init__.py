"""Models that are trained for use, not for an audit."""
