"""An experiment that a TOML file describes: its fields, and the design that follows from them."""
