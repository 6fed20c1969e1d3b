"""Analyses: what the commands compute."""
