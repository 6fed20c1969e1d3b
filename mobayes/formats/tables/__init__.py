"""Delimited text, as programs, people and spreadsheets save it. Every table that mobayes reads comes through here.

``layout`` finds the separator, the header and the first row. ``rows`` reads the rows, as text or as numbers.
``vocabulary`` turns a column's name into a quantity and a unit, and ``named`` picks the columns of a likelihood or a
prior by those. A name that is not in the vocabulary is never guessed at.
"""
