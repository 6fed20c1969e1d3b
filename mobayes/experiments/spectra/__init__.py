"""Binned spectra: the design of any experiment, its expected counts, and their Poisson χ²."""
