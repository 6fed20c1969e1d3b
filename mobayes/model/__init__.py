"""The physics: masses, priors, likelihood terms and presets."""
