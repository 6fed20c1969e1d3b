"""The least and the greatest ln B over a class of priors on the lightest mass."""
