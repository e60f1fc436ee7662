"""`fairgain groups`: which groups pay for privacy, and why."""
