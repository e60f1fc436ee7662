"""What the page and the terminal say about a group audit."""
