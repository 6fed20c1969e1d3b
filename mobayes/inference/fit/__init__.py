"""The best fit without a prior, and how well it fits."""
