"""Data sets under common priors: their best fit, evidence, toys, and likelihood of the splittings."""
