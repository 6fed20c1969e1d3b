"""Long-baseline counts as one more likelihood in an evidence."""

from mobayes.globalfit.term.term import spectra_term as spectra_term
