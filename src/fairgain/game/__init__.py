"""The membership game: who is audited, who is in, and how each game came out."""
