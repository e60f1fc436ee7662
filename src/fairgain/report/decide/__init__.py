"""What the page and the terminal say about decisions from noisy counts."""
