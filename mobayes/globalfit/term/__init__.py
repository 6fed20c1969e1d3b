"""A global fit as a likelihood of the splittings, for use with the priors on the masses."""
