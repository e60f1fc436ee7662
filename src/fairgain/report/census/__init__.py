"""What a census shows: its page, its closing lines and one person's statement."""
