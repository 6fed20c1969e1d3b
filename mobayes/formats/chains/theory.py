"""The neutrinos that the settings of CLASS or CAMB describe."""

from collections.abc import Mapping

from mobayes.formats.chains.layout import Neutrinos, number

VARIES = object()  # in place of the value of a sampled setting
_NEUTRINO_TEMPERATURE = (0.65, 0.8)  # over that of the photons; the standard value is 0.716
_ALL_MASSLESS = 2.9  # N_ur is 3.04 with no massive neutrino, and 2.03 with one


def of_class(settings: Mapping[str, object], complete: bool) -> Neutrinos:
    """CLASS has ``N_ncdm`` kinds of massive particle, each ``deg_ncdm`` times over, and ``N_ur`` massless neutrinos.

    ``complete`` says that these are all the settings, so that an absent ``deg_ncdm`` has its default of 1.
    """
    kinds = number(settings.get("N_ncdm", 1))
    degeneracy = number(settings.get("deg_ncdm", 1 if complete else None))
    species = degeneracy if kinds == 1 else None  # one mass for several kinds has no single reading
    massless, temperature = number(settings.get("N_ur")), number(settings.get("T_ncdm"))
    not_neutrinos = ""
    if massless is not None and massless > _ALL_MASSLESS and 3 not in (species, kinds):
        not_neutrinos = f"N_ur = {massless:g} leaves all three neutrinos massless"
    elif temperature is not None and not _NEUTRINO_TEMPERATURE[0] < temperature < _NEUTRINO_TEMPERATURE[1]:
        not_neutrinos = f"T_ncdm = {temperature:g} is not the neutrinos' 0.716"
    return Neutrinos(species, equal_masses(species), not_neutrinos, species_vary=settings.get("deg_ncdm") is VARIES)


def of_camb(massive: object, hierarchy: object = None) -> Neutrinos:
    """From CAMB's ``num_massive_neutrinos`` and ``neutrino_hierarchy``. Its mass is always the sum."""
    if isinstance(hierarchy, str) and hierarchy.casefold() in ("normal", "inverted"):
        return Neutrinos(model=f"the {hierarchy.casefold()} ordering")
    return Neutrinos(model=equal_masses(number(massive)))


def equal_masses(count: float | None) -> str:
    if count is None:
        return ""
    words = {1.0: "one massive state", 2.0: "two degenerate massive states", 3.0: "three degenerate states"}
    return words.get(count, "")
