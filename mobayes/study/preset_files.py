"""A user's own presets."""

from dataclasses import replace

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike, hashes
from mobayes.formats.toml import decode, read_toml
from mobayes.likelihoods.term import Term
from mobayes.study.presets import SCHEMAS, presets


def read_presets(path: PathLike) -> dict[str, Term]:
    """The data sets in a TOML file, each a table under its name."""
    terms: dict[str, Term] = {}
    entries, files = read_toml(path), hashes(path)
    for name, entry in entries.items():
        place = f"the preset '{name}' of {path}"
        kinds = [value for key, value in entry.items() if key.casefold() == "type"] if isinstance(entry, dict) else []
        if not kinds:
            raise InputError(
                f"In {place}: give a table with a `type`, one of {', '.join(SCHEMAS)}. "
                'A name with a dot needs quotes, as in ["fit1.0"].'
            )
        if (
            "+" in name
            or not name
            or name != name.strip()
            or name.casefold() in map(str.casefold, [*presets(), *terms])
        ):
            raise InputError(f"In {place}: that name is taken, or has a '+' or outer spaces. Choose another.")
        kind = match_name(kinds[0], SCHEMAS, f"type, in {place},")
        decoded = decode(entry, SCHEMAS[kind], place)
        decoded.type = kind
        try:
            terms[name] = replace(decoded.term(name), files=files)
        except InputError as error:
            raise InputError(f"In {place}: {error}") from None
    if not terms:
        raise InputError(f"{path} defines no presets.")
    return terms
