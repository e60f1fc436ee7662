"""Text by user, for next-word prediction."""
