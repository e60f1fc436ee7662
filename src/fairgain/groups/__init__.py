"""Who pays for privacy. Pure functions on arrays."""
