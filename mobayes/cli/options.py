"""The options that describe an analysis."""

from typing import Any

import click

from mobayes.cli.base import Decorator, combine
from mobayes.core.errors import match_name, within


def _repeatable(flag: str, **settings: Any) -> Decorator:
    """An option that a table takes several times. Given once, it is a single value."""

    def one_or_all(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
        return values[0] if len(values) == 1 else values or None

    return click.option(flag, multiple=True, callback=one_or_all, **settings)


data_option = click.option(
    "--data", metavar="NAMES", help="Data sets joined by +, such as osc+cosmo09. See `mobayes list`."
)
priors_option = click.option(
    "--param", multiple=True, metavar="PRIOR", help="A prior; repeat for more. Default: the paper's six."
)
one_case = combine(
    click.option("--param", required=True, metavar="PRIOR", help="A prior, such as A or D. See `mobayes list`."),
    data_option,
)
many_cases = combine(
    priors_option,
    click.option("--data", multiple=True, metavar="NAMES", help="Data sets joined by +; repeat for more."),
)
presets_option = click.option("--presets", metavar="FILE.toml", help="Your own data sets, to name in --data.")
prior_odds_option = click.option(
    "--prior-odds", type=float, metavar="X", help="Of NO over IO. Moves p(NO) and sigma, not ln B. Default: 1."
)
stored_odds_option = click.option(
    "--prior-odds", type=float, metavar="X", help="Of NO over IO, in place of the job's or the saved results' own."
)
_prior_options = combine(
    click.option(
        "--bounds", type=(float, float), metavar="LO HI", help="The box of all priors but A. Default: 1e-6 10."
    ),
    click.option(
        "--mu-range", type=(float, float), metavar="LO HI", help="Range of μ in A, B and C. Default: 5e-4 0.3."
    ),
    click.option(
        "--sigma-range", type=(float, float), metavar="LO HI", help="Range of σ in A, B and C. Default: 5e-3 20."
    ),
)
added_data_options = combine(
    click.option("--delta-chi2", type=float, metavar="X", help="The oscillation χ²(IO) − χ²(NO)."),
    _repeatable("--sum-limit", type=float, metavar="EV", help="A 95% upper limit on Σ, as a Gaussian at zero."),
    click.option("--sum-gaussian", type=(float, float), metavar="MEAN SD", help="A Gaussian likelihood in Σ, in eV."),
    _repeatable("--sum-chain", metavar="ROOT", help="A cosmological chain: its root, folder or file."),
    _repeatable("--sum-column", metavar="NAME", help="The chain's column of the mass, by name or number from 1."),
    _repeatable("--sum-weights", metavar="NAME|NUMBER|none", help="The chain's column of weights."),
    _repeatable("--sampler", metavar="mcmc|nested", help="How the chain's rows were drawn."),
    click.option(
        "--flat-prior", is_flag=True, default=None, help="The chain's prior on Σ is flat, if no file shows it."
    ),
    _repeatable("--burn-in", type=float, metavar="F", help="Share of each chain file to drop. Default: 0.3 or more."),
    _repeatable("--sum-table", metavar="FILE", help="Two columns: Σ in eV, and what --table-kind says."),
    _repeatable("--table-kind", metavar="chi2|nll|density", help="The table's second column."),
    _repeatable("--table-columns", metavar="NAMES", help="In place of the table's header, such as mnu,-,chi2."),
    _repeatable("--sum-scale", type=float, metavar="X", help="Turns a chain's or table's column into Σ in eV."),
    click.option("--osc-table", type=(str, str), metavar="NO_FILE IO_FILE", help="The tables of a NuFIT release."),
    click.option("--osc-convention", metavar="NAME", help="What their large splitting is, such as nufit or dm32."),
    click.option(
        "--matrix-elements", metavar="range|low|high", help="Of double-beta decay: averaged (default), or one end."
    ),
    click.option(
        "--majorana-probability", type=float, metavar="P", help="That neutrinos are Majorana particles. Default: 1."
    ),
    presets_option,
    _repeatable(
        "--spectra", metavar="COUNTS.csv", help="Long-baseline counts as one more likelihood; repeat for more."
    ),
    _repeatable("--experiment", metavar="NAME_OR_FILE", help="Of each --spectra, in order. Default: nova-free."),
)
model_options = combine(_prior_options, added_data_options, prior_odds_option)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
toy_workers_options = combine(
    click.option("--workers", type=int, metavar="N", help="Processes that share the toys. Default: 1."),
    scheduler_option,
)
workers_option = click.option("--workers", type=int, metavar="N", help="Sampler runs at a time. Default: 1.")
engine_options = combine(
    click.option("--engine", metavar="NAME", help="quadrature (default), polychord or dynesty."),
    click.option(
        "--tolerance",
        type=float,
        metavar="X",
        help="Largest error in ln Z, for quadrature. Default: 1e-5, or 1e-3 with a chain or table.",
    ),
    click.option("--nlive", type=int, metavar="N", help="A sampler's live points. Default: 500."),
    click.option("--repeats", type=int, metavar="N", help="A sampler's runs of each ordering. Default: 1."),
    click.option("--seed", type=int, metavar="N", help="From which each run's seed derives. Default: 0."),
    click.option("--timeout", type=float, metavar="SECONDS", help="Give up on one run. Default: 3600."),
    workers_option,
)


def _checked_width(context: click.Context, option: click.Parameter, width: str) -> str | float:
    """Without matplotlib, which takes longer to import than most commands take to run."""
    if width.strip()[:1].isdigit():
        return within(width, "The width, in inches,", 2.5, 30)
    return match_name(width, ("column", "page"), "width")


width_option = click.option(
    "--width",
    default="page",
    metavar="column|page|INCHES",
    callback=_checked_width,
    help="Of the figure: 3.4 inches, 7 (default), or any.",
)
figure_options = combine(
    click.option("-o", "--output", metavar="FIGURE", help="Draw a .pdf, .png, .svg, .eps or .jpg file."), width_option
)
