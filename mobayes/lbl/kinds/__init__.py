"""The kinds of experiment: described in TOML, read from GLoBES files, or several together."""
