"""From files to a Dataset. A module for each format."""
