"""Plain text as LaTeX that prints that text, in ASCII and with no package."""

import re
import unicodedata

_TEXT = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, this and the star would belong to the \\ before them
    "*": "{*}",
    "‐": "-",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    "§": r"\S{}",
    "†": r"\dag{}",
    "Å": r"\AA{}",
    "å": r"\aa{}",
    "Æ": r"\AE{}",
    "æ": r"\ae{}",
    "Ł": r"\L{}",
    "ł": r"\l{}",
    "Ø": r"\O{}",
    "ø": r"\o{}",
    "Œ": r"\OE{}",
    "œ": r"\oe{}",
    "ß": r"\ss{}",
    "ı": r"\i{}",
}
_MATH = {
    "±": r"\pm",
    "∓": r"\mp",
    "−": "-",
    "×": r"\times",
    "·": r"\cdot",
    "⋅": r"\cdot",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "≃": r"\simeq",
    "∼": r"\sim",
    "≪": r"\ll",
    "≫": r"\gg",
    "∝": r"\propto",
    "∞": r"\infty",
    "√": r"\surd",
    "∑": r"\Sigma",
    "∆": r"\Delta",
    "→": r"\to",
    "←": r"\leftarrow",
    "↔": r"\leftrightarrow",
    "⊕": r"\oplus",
    "⊙": r"\odot",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "ℓ": r"\ell",
    "ℏ": r"\hbar",
    "°": r"^\circ",
    "′": "'",
    "⁄": "/",
    "ς": r"\varsigma",
}
# TeX has no command for a Greek letter that looks like a Latin one.
_LOOKS_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING OVERLINE}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}
_NUMBER = re.compile(r"(?<![^\s(\[=])((?:1 - |-)?[0-9]+(?:\.[0-9]+)?)(?:e([+-]?[0-9]+))?(?![A-Za-z0-9_-])")
_LETTER_AND_ACCENTS = re.compile(f"(.)([{''.join(_ACCENTS)}]*)", re.DOTALL)


def tex_text(text: str) -> str:
    r"""LaTeX for ``text``. A character that plain LaTeX cannot set is shown by its Unicode number.

    >>> print(tex_text("ΛCDM, 95% & Σm_ν"))
    $\Lambda$CDM, 95\% \& $\Sigma$m\_$\nu$
    """
    pieces = []
    for character, accents in _LETTER_AND_ACCENTS.findall(unicodedata.normalize("NFC", text)):
        piece = _character(character)
        for accent in accents:
            piece = _accented(piece, accent)
        pieces.append(piece)
    return re.sub("-(?=-)", "-{}", "".join(pieces))  # two hyphens would become a dash


def tex_numbers(text: str) -> str:
    r"""As :func:`tex_text`, with real minus signs and powers of ten in the numbers that stand alone in ``text``.

    >>> print(tex_numbers("-0.5 to 1.2e-05, by desi-dr2"))
    $-0.5$ to $1.2\times10^{-5}$, by desi-dr2
    """
    pieces, done = [], 0
    for number in _NUMBER.finditer(text):
        mantissa, exponent = number.groups()
        if exponent or "-" in mantissa:
            power = rf"\times10^{{{int(exponent)}}}" if exponent else ""
            pieces += [tex_text(text[done : number.start()]), f"${mantissa}{power}$"]
            done = number.end()
    return "".join([*pieces, tex_text(text[done:])])


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character in _MATH:
        return f"${_MATH[character]}$"
    if character in _LOOKS_LATIN:
        return _LOOKS_LATIN[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    if "Α" <= character <= "Ρ" or "Σ" <= character <= "Ω" or "α" <= character <= "ω":
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.capitalize() if character.isupper() else name}$"
    simpler = unicodedata.normalize("NFKD", character)
    if simpler == character:
        return f"{{[}}U+{ord(character):04X}]"
    kind = unicodedata.decomposition(character).split(" ")[0]
    if kind == "<super>":
        return rf"\textsuperscript{{{tex_text(simpler)}}}"
    if kind == "<sub>":
        return rf"\textsubscript{{{tex_text(simpler)}}}"
    piece = ""
    for part in simpler:
        piece = _accented(piece, part) if part in _ACCENTS else piece + _character(part)
    return piece


def _accented(piece: str, accent: str) -> str:
    if piece.startswith("$") and _ACCENTS[accent] == "=":
        return rf"$\bar{{{piece.strip('$')}}}$"  # an antiparticle
    return f"\\{_ACCENTS[accent]}{{{piece}}}"
