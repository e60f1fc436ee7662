"""Classifiers that are private and approximately fair to two groups."""
