"""Names on figures: users' text kept plain, their markup where it can be set, and both in lines that fit."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping

from matplotlib import rcParams
from matplotlib.mathtext import MathTextParser

from mobayes.core.formatting import elided, readable
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.classes import NamedPrior
from mobayes.scale import odds_text

_FILE_TERM = re.compile(r"(?:sum-)?(chain|table|spectra)\(([^()]*)\)")  # how a default label names a file
_LONGEST_FILE = 21
_LONGEST_LABEL = 120


def plain(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return "\n".join(map(readable, text.split("\n"))).replace("$", r"\$")


def can_set(tex: str) -> bool:
    """Whether matplotlib can set this markup, which it reads only between dollars."""
    pieces = tex.split("$")
    if not tex or len(pieces) % 2 == 0 or any(set(text) & set("\\{}~") for text in pieces[::2]):
        return False
    try:
        MathTextParser("path").parse(tex)
    except (ValueError, RecursionError):
        return False
    return True


def wrapped(text: str, inches: float, tex: str = "") -> str:
    """The markup ``tex`` if it can be set, and otherwise the plain ``text``, in lines about ``inches`` wide."""
    most = max(8, int(inches * 72 / (0.56 * rcParams["font.size"])))
    if can_set(tex):
        return _in_lines(re.findall(r"(?:\$[^$]*\$|[^\s$])+\s*", tex), most, marked_up=True)
    words = re.findall(r"(?: = |[^\s+])*[\s+]*", readable(text))  # a line may end after a space or a plus
    pieces = [piece for word in words for piece in textwrap.wrap(word, most + 1, drop_whitespace=False)]
    return plain(_in_lines(pieces, most, marked_up=False))


def _in_lines(words: list[str], most: int, marked_up: bool) -> str:
    lines = [""]
    for word in words:
        longer = (lines[-1] + word).rstrip()
        if marked_up:  # a command is set as about one letter
            longer = re.sub(r"[${}^_]", "", re.sub(r"\\[a-zA-Z]+", "x", longer))
        if lines[-1] and len(longer) > most:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def _short(label: str) -> str:
    return elided(_FILE_TERM.sub(lambda term: f"{term[1]} {elided(term[2], _LONGEST_FILE)}", label), _LONGEST_LABEL)


def names(markup: Mapping[str, str], inches: float) -> dict[str, str]:
    """What to print for each label, given its markup. Long file names lose their middle, unless two then look alike."""
    shown = {label: wrapped(_short(label), inches, tex) for label, tex in markup.items()}
    counts = Counter(shown.values())
    return {label: text if counts[text] == 1 else wrapped(label, inches) for label, text in shown.items()}


def name(label: str, inches: float, tex: str = "") -> str:
    return names({label: tex}, inches)[label]


def prior_names(results: Iterable[BayesFactor], inches: float) -> dict[str, str]:
    return names({each.prior_label: each.prior_tex for each in results}, inches)


def near_name(centre: NamedPrior, inches: float) -> str:
    """The class near a prior, in words."""
    return name(f"Priors close to {centre.shown}", inches, centre.tex and f"Priors close to {centre.tex}")


def with_odds(label: str, prior_odds: float, separator: str = "\n") -> str:
    """A label that names the prior odds, unless they are equal."""
    return label if prior_odds == 1 else f"{label}{separator}{odds_text(prior_odds)}"
