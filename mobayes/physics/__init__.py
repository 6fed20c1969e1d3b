"""The neutrino masses and their mixing."""
