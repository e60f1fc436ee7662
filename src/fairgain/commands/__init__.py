"""The use cases, which compose the other packages."""
