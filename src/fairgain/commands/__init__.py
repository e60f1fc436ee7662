"""A thin module for each command, the registry that lists them, and what runs any of them."""
