"""Reactor antineutrinos: one model for Daya Bay, JUNO, and any experiment that a TOML file describes."""
