"""A study as a page, with tables, figures and references for a paper."""
