"""Linear algebra keeps to one thread inside the long-baseline work, and to the user's number outside it."""

import pytest
from threadpoolctl import ThreadpoolController

import mobayes
from mobayes import lbl
from mobayes.core import threads
from mobayes.globalfit.shortcut.model import TabulatedModel


@pytest.fixture
def blas():
    threads._controller.cache_clear()  # other tests have loaded further libraries since
    libraries = ThreadpoolController().select(user_api="blas")
    if not libraries.info():
        pytest.skip("the threads of this NumPy's linear algebra cannot be set")
    with libraries.limit(limits=2):
        yield lambda: {each["num_threads"] for each in libraries.info()}


def test_fits_and_lazy_bayes_factors_have_one_thread(blas, monkeypatch):
    seen = {}

    def watched(method):
        def call(*arguments):
            seen[method.__name__] = blas()
            return method(*arguments)

        return call

    monkeypatch.setattr(TabulatedModel, "best_fits", watched(TabulatedModel.best_fits))
    monkeypatch.setattr(TabulatedModel, "mean_likelihood", watched(TabulatedModel.mean_likelihood))
    assert len(lbl.fit(lbl.simulate(200).counts, "nova-paper").ln_b) == 400
    assert seen == {"best_fits": {1}, "mean_likelihood": {1}}
    assert blas() == {2}


def test_a_refusal_gives_the_threads_back(blas):
    with pytest.raises(mobayes.InputError):
        lbl.simulate(-1)
    assert blas() == {2}
