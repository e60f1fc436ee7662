"""What the page and the terminal say about an audit."""
