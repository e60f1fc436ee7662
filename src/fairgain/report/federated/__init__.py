"""What the page and the terminal say about a federated study."""
