"""Data sets in the six oscillation parameters, and the descriptions of the experiments behind them."""
