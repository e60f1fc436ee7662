"""What the page and the terminal say about a model for use."""
