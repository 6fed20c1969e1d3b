"""Searches for neutrinoless double-beta decay.

``shapes`` gives each search's ln L at a decay rate. ``profile`` averages their product over the matrix elements, as a
function of m_ββ, and ``phases`` averages that over the Majorana phases, which ``interpolant`` tabulates where it can.
``term`` makes a likelihood term of the result.
"""
