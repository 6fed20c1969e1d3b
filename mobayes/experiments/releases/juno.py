"""JUNO's first 59.1 days (arXiv:2511.14593): the spectrum of its Fig. 3a, in the reactor model.

The cores, the protons and the energy scale are those of the experiment ``juno``. The mean load is what Fig. 3c implies.
"""

import msgspec
import numpy as np

from mobayes.experiments.reactor.description import Background, Points, Reactor, ResolutionTerms
from mobayes.experiments.reactor.to_design import reactor_experiment
from mobayes.experiments.releases.events import Events
from mobayes.experiments.series import PRESETS
from mobayes.experiments.toml.priors import Distribution
from mobayes.formats.release_folder import ReleaseFolder
from mobayes.formats.toml import decode, read_toml

_UNIT = 0.1  # MeV: the spectrum is given in events for each such step, and rounded
_BACKGROUND_ERRORS = {"9Li8He": 0.33, "Geonu": 0.42, "WorldRea": 0.10, "Bipo": 0.56, "OtherBkg": 1.0}


def read(folder: ReleaseFolder) -> Events:
    templates = {name: f"Npred_{name}" for name in _BACKGROUND_ERRORS}
    spectrum = folder.columns("fig3_panel_a_data.csv", ["Ec", "Ewid", "Nobs", *templates.values()])
    deposits, ratios = folder.columns("edfig2_positron_FullNL.csv", ["True E (MeV)", "Full NL"]).values()
    centres, widths = spectrum["Ec"], spectrum["Ewid"]
    backgrounds = tuple(
        Background(name=name, error=error, counts=tuple((spectrum[templates[name]] * widths / _UNIT).tolist()))
        for name, error in _BACKGROUND_ERRORS.items()
    )
    design = decode(read_toml(PRESETS / "juno.toml"), Reactor, "juno")
    detector = msgspec.structs.replace(
        design.detectors[0],
        efficiency=0.699,
        days=59.1,
        edges=tuple(np.append(centres - widths / 2, centres[-1] + widths[-1] / 2).round(6).tolist()),
        bins=(),
        nonlinearity=Points(energies=tuple(deposits.tolist()), values=tuple(ratios.tolist())),
        resolution=ResolutionTerms(a=0.033, b=0.01),
        resolution_error=0.05,
        bin_error=0.0,
        bin_error_width=None,
        backgrounds=backgrounds,
    )
    reactor = msgspec.structs.replace(
        design,
        detectors=(detector,),
        load=0.854,
        rate_error=0.024,
        flux_errors=True,
        s12sq=Distribution(uniform=(0.2, 0.42), true=0.307),
        dm21=Distribution(uniform=(6.2e-5, 8.8e-5), true=7.5e-5),
    )
    counts = np.rint(spectrum["Nobs"] * widths / _UNIT)
    return Events(reactor_experiment(reactor).design(), reactor.priors(), counts, tuple(reactor.borrows()))
