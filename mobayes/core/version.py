"""The version of the package, which stored results record."""

__version__ = "0.3.0"
