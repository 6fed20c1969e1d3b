"""Figures and citations."""
