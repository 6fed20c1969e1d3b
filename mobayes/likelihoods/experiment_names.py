"""What the names in a term's ``contains`` say."""

import re
from collections.abc import Iterable
from functools import lru_cache

PROBES = ("reactor", "solar", "beam", "atmospheric")
SIMULATED = "simulated"  # the probe of a forecast's outcome, which shares the true δCP with every other outcome
_SAME_EXPERIMENT = {"sk": "superk", "superkamiokande": "superk", "deepcore": "icecube", "minos+": "minos"}
_SAME_EXPERIMENT["juno(solarparameters)"] = "juno"
_BEAMS = {"t2k", "nova", "minos", "k2k", "opera", "dune", "t2hk", "hyperk", "hyperkamiokande", "essnusb"}
_SEE_DELTA = _BEAMS | {"superk", "icecube", "icecubeupgrade", "orca", "km3net", "km3net/orca", "antares", "ino"}
_BLIND_TO_DELTA = {
    *("dayabay", "reno", "doublechooz", "chooz", "kamland", "juno", "sno+"),
    *("homestake", "gallex", "gno", "sage", "sno", "borexino", "superksolar", "sksolar"),
}


@lru_cache(maxsize=256)
def plain_name(experiment: str) -> str:
    """So that Daya Bay, DayaBay and daya-bay are one experiment, as are NOνA and NOvA 2024."""
    name = re.sub(r"[ _-]", "", experiment.casefold().replace("ν", "v"))
    without_year = re.sub(r"\(?(19|20)\d\d\)?$", "", name)
    if without_year in _SEE_DELTA | _BLIND_TO_DELTA | _SAME_EXPERIMENT.keys():
        name = without_year
    return _SAME_EXPERIMENT.get(name, name)


def shared_experiments(first: Iterable[str], second: Iterable[str]) -> list[str]:
    in_second = set(map(plain_name, second))
    return [name for name in first if plain_name(name) in in_second]


def depends_on_delta(experiments: Iterable[str], probe: str) -> bool | None:
    """Whether such data depend on δCP and θ23, as beams, atmospheric data and global fits do. None if nothing says."""
    names = set(map(plain_name, experiments))
    if probe == SIMULATED:
        return False
    if names & _SEE_DELTA or probe in ("beam", "atmospheric"):
        return True
    if probe or (names and names <= _BLIND_TO_DELTA):
        return False
    return None


def is_beam(experiments: Iterable[str], probe: str) -> bool:
    return probe == "beam" or (not probe and bool(_BEAMS.intersection(map(plain_name, experiments))))
