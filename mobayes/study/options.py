"""The options that the analyses, the command line and job files share. This is the one list of them."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, TypedDict, TypeVar, get_args

from mobayes.core.errors import match_name
from mobayes.core.files import PathLike
from mobayes.physics.masses import Range

Paths = PathLike | Sequence[PathLike]
Chains = Paths | Collection[Any]
PathPair = tuple[PathLike, PathLike]
OwnPresets = PathLike | Mapping[str, Any]
Columns = str | int | Sequence[str | int]
Numbers = float | Sequence[float]
Words = str | Sequence[str]

F = TypeVar("F", bound=Callable[..., Any])


class ModelOptions(TypedDict, total=False):
    """What changes the priors and adds to the data."""

    bounds: Annotated[Range | None, "The box of the priors that have one. Default: (1e-6, 10)."]
    mu_range: Annotated[Range | None, "The range of μ in priors A, B, C and anarchy, in eV. Default: (5e-4, 0.3)."]
    sigma_range: Annotated[Range | None, "The range of σ in priors A, B and C. Default: (5e-3, 20)."]
    delta_chi2: Annotated[float | None, "The oscillation χ²(IO) − χ²(NO)."]
    sum_limit: Annotated[Numbers | None, "A 95% upper limit on Σ in eV, as a Gaussian at zero."]
    sum_gaussian: Annotated[tuple[float, float] | None, "The mean and width of a Gaussian likelihood in Σ, in eV."]
    sum_chain: Annotated[
        Chains | None, "A chain: its root, folder or file; an array or DataFrame; or GetDist's or anesthetic's."
    ]
    sum_column: Annotated[Columns | None, "The chain's column of the mass, by name or by number from 1."]
    sum_weights: Annotated[
        Columns | None, "The chain's column of weights, likewise, or 'none'; or an array, for one in memory."
    ]
    sampler: Annotated[Words | None, "How the chain's rows were drawn: 'mcmc' or 'nested'."]
    flat_prior: Annotated[bool | None, "That the chain's prior on Σ is flat, where its files cannot show it."]
    burn_in: Annotated[Numbers | None, "The share of each chain file's rows to drop."]
    sum_table: Annotated[Paths | None, "A file that tabulates a likelihood in Σ."]
    table_kind: Annotated[Words | None, "What that table holds: 'chi2', 'nll' or 'density'."]
    table_columns: Annotated[Words | None, "A name for each of its columns, in place of its header: 'mnu,-,chi2'."]
    sum_scale: Annotated[Numbers | None, "The factor from a chain's parameter or a table's column to Σ in eV."]
    osc_table: Annotated[PathPair | None, "The NO file and the IO file of a NuFIT release."]
    osc_convention: Annotated[str | None, "What their large splitting is, whatever their headers say."]
    spectra: Annotated[Paths | None, "A file of long-baseline counts, as one more likelihood. Several act jointly."]
    experiment: Annotated[Paths | None, "The experiment of each of those, or its file. Default: 'nova-free'."]
    matrix_elements: Annotated[str | None, "Of double-beta decay: 'range' (default) to average, or 'low' or 'high'."]
    majorana_probability: Annotated[float | None, "That neutrinos are Majorana particles. Default: 1."]
    prior_odds: Annotated[float | None, "Of NO over IO. They move p(NO) and the sigmas, and not ln B. Default: 1."]
    presets: Annotated[OwnPresets | None, "Your own data sets and priors: a TOML file, or a dict of Sources by name."]


class Options(ModelOptions, total=False):
    """The model's options, and how to compute its evidences."""

    engine: Annotated[str | None, "'quadrature' (default), 'polychord' or 'dynesty'."]
    tolerance: Annotated[float | None, "Quadrature's largest error in ln Z. Default: 1e-5; 1e-3 with a chain or table."]
    nlive: Annotated[int | None, "A sampler's live points. Default: 500."]
    repeats: Annotated[int | None, "A sampler's runs of each ordering. Default: 1."]
    seed: Annotated[int | None, "From which the seed of each of a sampler's runs derives. Default: 0."]
    timeout: Annotated[float | None, "Seconds after which to give up on a run of a sampler or of your own code."]


def option_types() -> dict[str, tuple[Any, str]]:
    """The type and the meaning of each option."""
    return {name: get_args(hint) for name, hint in Options.__annotations__.items()}


def given_options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not ``None``, under their proper names. An unknown one is refused."""
    named = {match_name(key, Options.__annotations__, "option"): value for key, value in keywords.items()}
    return {name: value for name, value in named.items() if value is not None}


def model_options(keywords: Mapping[str, Any], function: str, idle: Collection[str] = ()) -> dict[str, Any]:
    """The same for a function that has no engine to choose. The ``idle`` ones would do nothing there either."""
    known = [name for name in ModelOptions.__annotations__ if name not in idle]
    return {match_name(name, known, f"option of `{function}`"): each for name, each in given_options(keywords).items()}


def documents_options(function: F) -> F:
    """End the docstring of a function that takes ``**options`` with the list of them."""
    lines = ["", "", "Keyword Args:"]
    for name, (kind, meaning) in option_types().items():
        lines += [f"    {name} ({_type_text(kind)}):", f"        {meaning}"]
    function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n".join(lines) + "\n"
    return function


def _type_text(kind: Any) -> str:
    text = str(kind).replace(str(os.PathLike[str]), "Path").replace("collections.abc.", "").replace("typing.", "")
    return text.removesuffix(" | None")
