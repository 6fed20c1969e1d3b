"""Figures: results in, a matplotlib Figure out. Nothing here touches pyplot or its global state."""
