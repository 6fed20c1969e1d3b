"""Curves of ln L against Σ: fitting them to samples, and continuing them beyond their ends."""
