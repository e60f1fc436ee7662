"""Convex models, made private by noise on their weights."""
