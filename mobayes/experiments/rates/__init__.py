"""Binned counts: the design of any experiment, the counts that it predicts, and their Poisson χ²."""
