"""Readers of users' files. None evaluates or unpickles anything."""
