"""One model for any experiment: its rates, fits and Bayes factors, with every parameter free."""
