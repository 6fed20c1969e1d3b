"""A table of a plain experiment's counts, from which many toys are drawn, fitted and averaged 6 to 200 times faster."""
