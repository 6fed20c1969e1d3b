"""A Bayes factor for a paper, with the digits that rounded inputs support."""

import math
from collections.abc import Sequence

from mobayes.core.errors import InputError, match_name
from mobayes.core.formatting import Markup, Tabular, decimals, error_note, exponential, fixed
from mobayes.core.tex import tex_numbers, tex_text
from mobayes.results.evidence import Evidence
from mobayes.scale import Odds, odds_text

BAD_FIT = "Even the favoured ordering fits badly (p < 0.05)"
POOR_FIT = "Both orderings fit poorly"
LN_Z_SCOPE = "ln Z compares orderings and priors on the same data. It cannot compare data sets or cosmological models."
QUANTITIES = {
    "ln-b": "ln B (NO over IO)",
    "bayes-factor": "B (NO over IO)",
    "p-no": "p(NO)",
    "sigma": "Two-sided σ",
    "sigma-one-sided": "One-sided σ for NO",
    "kl-no": "KL(NO) in nats",
    "kl-io": "KL(IO) in nats",
}
LAYOUTS = ("grid", "long")
VISIBLE_ERROR = 0.005  # a smaller error of ln B is lost in rounding to two decimals
_ROUNDING = 0.06  # of ln B, from the rounding of published inputs
_AT_PRIOR_ODDS = ("p-no", "sigma", "sigma-one-sided")
_OTHER_NAMES = {"b": "bayes-factor", "lnb": "ln-b", "probability": "p-no", "sigma-two-sided": "sigma"}
_SMALL_ERRORS = f"Numerical errors are below {VISIBLE_ERROR} in ln B."
_BAD_FIT_MARK = r"\rlap{$^{*}$}"
REFUSED = "refused"


class Reported(Odds):
    """What this module reads of a Bayes factor."""

    NO: Evidence
    IO: Evidence
    ln_b_error: float
    input_error: float
    notes: tuple[str, ...]

    @property
    def numerical_error(self) -> float:
        """The part of ``ln_b_error`` that comes from the quadrature or the sampler."""
        return math.sqrt(max(0.0, self.ln_b_error**2 - self.input_error**2))

    @property
    def fits_badly(self) -> bool:
        """Whether a note says that even the favoured ordering is in tension with the data."""
        return any(note.startswith((BAD_FIT, POOR_FIT)) for note in self.notes)


def checked_style(quantity: str | None, layout: str | None) -> tuple[str, str]:
    """The quantity and the layout of a table, by their proper names."""
    layout = match_name(layout or "grid", LAYOUTS, "layout")
    if quantity is not None and layout == "long":
        raise InputError("The long layout has every quantity. Choose a quantity or that layout, not both.")
    name = str(quantity or "ln-b").replace("_", "-")
    return match_name(_OTHER_NAMES.get(name.lower(), name), QUANTITIES, "quantity"), layout


def named(label: str, tex: str = "") -> Markup:
    """The user's markup if there is any, or else the label as text."""
    return Markup(f"{{{tex}}}" if tex.startswith(("[", "*")) else tex or tex_text(label))


def rounded_ln_b(ln_b: float, error: float) -> str:
    """Two decimals, and the error only where it shows in them.

    >>> rounded_ln_b(5.51186, 1e-5), rounded_ln_b(5.51186, 0.062)
    ('5.51', '5.51 ± 0.06')
    """
    if error < VISIBLE_ERROR:
        return fixed(ln_b, most=2)
    return f"{fixed(ln_b, error, 2)} ± {fixed(error, error, 2)}"


def rounded_scale(odds: Odds, error: float) -> dict[str, str]:
    """B, p(NO) and both sigmas, by the names in ``QUANTITIES``."""
    error = max(error, _ROUNDING)
    cells = odds.scale_cells(error)
    places = min(2, len(cells["sigma"].partition(".")[2]))
    return {
        "bayes-factor": exponential(odds.ln_b, error, most=2),
        "p-no": cells["p_no"],
        "sigma": fixed(odds.sigma, most=places),
        "sigma-one-sided": fixed(odds.sigma_one_sided, most=places),
    }


def caveats(result: Reported) -> list[str]:
    """The footnote of a table about one result that fits badly."""
    return [f"{BAD_FIT}."] if result.fits_badly else []


def rounded_error_note(numerical_error: float, input_error: float) -> str:
    """What a reader must know of the errors in a table of :func:`rounded_ln_b`."""
    if max(numerical_error, input_error) < VISIBLE_ERROR:
        return _SMALL_ERRORS
    return error_note(numerical_error, input_error)


def value(result: Reported, quantity: str) -> str:
    """LaTeX for one quantity. Only ln B carries its errors, each under its own name."""
    if quantity in ("kl-no", "kl-io"):
        side = result.NO if quantity == "kl-no" else result.IO
        return tex_numbers(fixed(side.kl, side.kl_error, most=1))
    if quantity != "ln-b":
        return tex_numbers(rounded_scale(result, result.ln_b_error)[quantity])
    places = decimals(result.ln_b_error, 2)
    text = tex_numbers(fixed(result.ln_b, most=places))
    if result.input_error >= VISIBLE_ERROR:
        text += rf"${{}}\pm {max(result.input_error, 10.0**-places):.{places}f}_\mathrm{{input}}$"
    if result.numerical_error >= VISIBLE_ERROR:
        text += rf" $[{max(result.numerical_error, 10.0**-places):.{places}f}]_\mathrm{{num}}$"
    return text


def cell(result: Reported, quantity: str) -> Markup:
    text = value(result, quantity)
    if quantity == "sigma" and result.favoured != "NO":
        text += f" ({result.favoured})"
    return Markup(text + (_BAD_FIT_MARK if result.fits_badly else ""))


def footnote_of(table: Sequence[Reported], quantity: str, refused: bool = False) -> str:
    """What a reader needs in order to read the cells."""
    lines = []
    if quantity == "sigma":
        lines.append("Each σ is for NO, unless it says otherwise.")
    all_odds = {result.prior_odds for result in table}
    if quantity in _AT_PRIOR_ODDS and len(all_odds) == 1:
        lines.append(f"Values are {odds_text(all_odds.pop())}.")
    of_inputs = max((result.input_error for result in table), default=0.0)
    numerical = max((result.numerical_error for result in table), default=0.0)
    if of_inputs >= VISIBLE_ERROR:
        cause = "error from how well a chain, a table, a limit or a simplified model fixes its likelihood"
        lines.append(f"input: the {cause}." if quantity == "ln-b" else f"The {cause} is up to {of_inputs:.2f} in ln B.")
    if numerical < VISIBLE_ERROR:
        lines.append(_SMALL_ERRORS)
    elif quantity == "ln-b":
        lines.append("num: the numerical error of the calculation, not an uncertainty of the data.")
    else:
        lines.append(f"The numerical error of the calculation is up to {numerical:.2f} in ln B.")
    if any(result.fits_badly for result in table):
        lines.append(f"* {BAD_FIT}.")
    if refused:
        lines.append(f"{REFUSED}: these inputs cannot support a result.")
    return "\n".join(lines)


def one_result(result: Reported) -> list[Tabular]:
    """The common scale of one result, and the evidence of each ordering."""
    scale = [[QUANTITIES[name], cell(result, name)] for name in ("ln-b", "bayes-factor", *_AT_PRIOR_ODDS)]
    notes = [f"Probabilities and sigmas are {odds_text(result.prior_odds)}.", footnote_of([result], "ln-b")]
    sides = [["", "ln Z", "KL (nats)"]]
    for name, side in (("NO", result.NO), ("IO", result.IO)):
        sides.append([name, fixed(side.ln_z, side.ln_z_error, most=2), fixed(side.kl, side.kl_error, most=1)])
    return [Tabular(scale, header=False, footnote="\n".join(notes)), Tabular(sides, footnote=LN_Z_SCOPE)]
