"""The rules for combining terms."""

import pytest

import mobayes
from mobayes.likelihoods.gaussian import SumGaussian


def averaging(name, *parameters):
    class Averaging(SumGaussian):
        marginalises = parameters

    return Averaging(name=name, kind="", mean=0, sd=1)


def test_two_terms_may_not_average_over_the_same_parameter():
    first = averaging("first", "δCP", "θ23")
    assert (first + averaging("other", "flux")).name == "first+other"
    with pytest.raises(mobayes.InputError, match="'first' and 'second' each average over θ23 by themselves"):
        first + averaging("second", "θ23", "flux")
