"""A table of a plain experiment's counts, from which many toys are drawn, fitted and averaged 6 to 200 times faster.

``GlobalFit`` chooses it by itself. It is built from the same design as every other fit, and gives the same results,
except that it cuts normal priors at five standard deviations.
"""
