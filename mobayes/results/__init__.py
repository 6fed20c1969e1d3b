"""The records that computations return."""
