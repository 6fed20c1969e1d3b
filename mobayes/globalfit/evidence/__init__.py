"""The mean of exp(−χ²/2) over the priors, by importance sampling."""
