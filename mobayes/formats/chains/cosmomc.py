"""CosmoMC: the run's settings in ``ROOT.inputparams``, beside GetDist's files."""

import re

from mobayes.formats.chains import getdist, theory
from mobayes.formats.chains.layout import Layout, check_temperature, number
from mobayes.formats.chains.locate import ChainFiles

_IMPORTANCE_SAMPLING = "1"  # a value of "action"


def add_settings(layout: Layout, files: ChainFiles, resaved_temperature: bool) -> None:
    """``resaved_temperature`` says that GetDist has saved the chain again with a temperature of its own."""
    path = files.beside(".inputparams", ".ini")
    if path is None:
        return
    settings = getdist.read_ini(layout, path)
    reweighted = settings.get("action") == _IMPORTANCE_SAMPLING
    if not resaved_temperature:
        check_temperature(settings.get("redo_temp" if reweighted else "temperature"), path)
    if reweighted and 0 < (number(settings.get("redo_skip")) or 0) < 1:  # a larger number counts lines
        layout.burn_in_removed = True
    layout.neutrinos = theory.of_camb(settings.get("num_massive_neutrinos"), settings.get("neutrino_hierarchy"))
    if path.suffix == ".inputparams":  # an .ini file can take further priors from others
        layout.format = "CosmoMC"
        for name in layout.names:
            layout.update(name, flat=True)
    for key, value in settings.items():
        found = re.fullmatch(r"prior\[(.+)\]", key)
        mean_and_width = value.replace(",", " ").split()
        if found is None or not mean_and_width or number(mean_and_width[-1]) == 0:  # a width of 0 turns it off
            continue
        label = found[1]
        layout.update(label, not_flat=f"has a Gaussian prior in {path.name}")
        factors = settings.get(f"linear_combination_weights[{label}]", "").replace(",", " ").split()
        for place, name in enumerate(settings.get(f"linear_combination[{label}]", "").split()):
            if place >= len(factors) or number(factors[place]) != 0:
                layout.update(name, not_flat=f"enters the Gaussian prior on the combination '{label}' in {path.name}")
