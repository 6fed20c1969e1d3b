"""GLoBES experiment files, in the language AEDL. ``syntax`` parses, ``script`` evaluates and ``reader`` interprets."""

from mobayes.formats.aedl.reader import GlobesFile, read_globes

__all__ = ["GlobesFile", "read_globes"]
