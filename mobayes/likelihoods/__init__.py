"""Likelihood terms, one kind in each file."""
