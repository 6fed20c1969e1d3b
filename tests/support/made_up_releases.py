"""Small made-up releases, in the layouts of the real ones. Their events follow simple formulas of their own."""

import math

import numpy as np
import pytest
import yaml

from mobayes.lbl import probabilities
from mobayes.physics.inverse_beta_decay import positrons

TRUE = {"s12sq": 0.307, "s13sq": 0.0218, "s23sq": 0.5682, "delta": 0.8208 * math.pi, "dm21": 7.53e-5, "dm31": 2.4817e-3}


def juno(folder, counts=None):
    """With 60 bins of 0.1 MeV. By default the events are a placeholder."""
    centres = np.arange(1.05, 7, 0.1)
    names = ["Ec", "Ewid", "Nobs", *(f"Npred_{name}" for name in ("9Li8He", "Geonu", "WorldRea", "Bipo", "OtherBkg"))]
    columns = [centres, 0.1 + 0 * centres, 30 + 0 * centres if counts is None else counts, *np.full((5, 60), 0.5)]
    rows = [",".join(f"{x:.2f}" for x in row) for row in np.transpose(columns)]
    (folder / "fig3_panel_a_data.csv").write_text("\n".join(["# A made-up spectrum", "#", ",".join(names), *rows]))
    (folder / "edfig2_positron_FullNL.csv").write_text("True E (MeV),Full NL\n1.022,0.92 \n4,1.0 \n12,1.02 \n")
    return folder


def t2k(folder):
    """Gaussians, a von Mises density in δCP, and NO three times as probable as IO."""
    uproot = pytest.importorskip("uproot")

    def histogram(edges, log_density):
        values = np.exp(log_density((edges[1:] + edges[:-1]) / 2))
        return values / values.sum(), edges

    splittings = np.linspace(-3e-3, 3e-3, 1001)
    with uproot.recreate(folder / "Bayesian_DataRelease.root") as file:
        both = 0
        for name, mean, share in (("NH", 2.48e-3, 0.75), ("IH", -2.53e-3, 0.25)):
            dm32 = histogram(splittings, lambda x, mean=mean: -0.5 * ((x - mean) / 5e-5) ** 2)
            both += share * dm32[0]
            file[f"h1D_dm32posterior_wRC_{name}"] = dm32
            octant = histogram(np.linspace(0.35, 0.65, 126), lambda x: -0.5 * ((x - 0.53) / 0.025) ** 2)
            file[f"h1D_th23posterior_wRC_{name}"] = octant
            file[f"h1D_dCPposterior_wRC_{name}"] = histogram(np.linspace(-np.pi, np.pi, 101), lambda x: -2 * np.sin(x))
        file["h1D_dm32posterior_wRC_both"] = both, splittings
    return folder


def nova(folder):
    """The events equal the predictions, which are for ``TRUE``."""
    uproot = pytest.importorskip("uproot")
    edges, energies = np.linspace(0.5, 4.5, 11), np.linspace(0.3, 7, 1000)
    flux = np.exp(-0.5 * ((energies - 2) / 0.5) ** 2) + 0.03
    smearing = np.exp(-0.5 * (((edges[1:] + edges[:-1])[:, None] / 2 / energies - 1) / 0.1) ** 2) / energies
    with (
        uproot.recreate(folder / "NOvA_2020_data_histograms.root") as data,
        uproot.recreate(folder / "NOvA_2020_data_release_predictions_with_systs_all_hists.root") as predictions,
    ):
        for mode, name in (("fhc", "neutrino_mode"), ("rhc", "antineutrino_mode")):
            p = probabilities(**TRUE, baseline=810, energy=energies, density=2.84, antineutrino=mode == "rhc")
            parts = {"NoOscillations_Signal": smearing @ flux, "Oscillated_Signal": smearing @ (flux * p[:, 1, 1])}
            parts |= dict.fromkeys(("Oscillated_Total_beam_bkg", "Cosmic_bkg"), np.full(10, 0.1))
            for quartile in range(1, 5):
                for part, values in parts.items():
                    predictions[f"prediction_components_numu_{mode}_Quartile{quartile}/{part}"] = values, edges
                data[f"{name}_numu_quartile{quartile}"] = parts["Oscillated_Signal"] + 0.2, edges
            sizes = {"Signal": 5.0, "Wrong_sign_bkg": 0.2, "Beam_nue_bkg": 1.0, "NumuCC_bkg": 0.1, "TauCC_bkg": 0.05}
            sizes |= {"NC_bkg": 0.5, "Cosmic_bkg": 0.1}
            slots, events = np.arange(1.0, 22) / 10, np.zeros(23)
            for part, size in sizes.items():
                predictions[f"prediction_components_nue_{mode}/{part}"] = size * slots, np.arange(22.0)
            events[np.r_[2:8, 11:17, 20]] = sum(sizes.values()) * slots[np.r_[1:7, 9:15, 18]]
            data[f"{name}_nue"] = events, np.arange(24.0)
    return folder


def daya_bay(folder):
    """One core, a near and a far detector, and three periods of 700 days. The events are for ``TRUE``."""
    h5py = pytest.importorskip("h5py")
    for each in ("parameters", "dayabay_dataset"):
        (folder / each).mkdir()
    metres, periods = {"AD11": 400.0, "AD31": 1600.0}, {"6AD": 6, "8AD": 8, "7AD": 7}

    def parameters(name, correlated=None, **values):
        content = {"parameters": values}
        if correlated:
            content["correlations"] = {correlated: {"names": list(values[correlated]), "matrix": [[1, 0.3], [0.3, 1]]}}
        (folder / "parameters" / f"{name}.yaml").write_text(yaml.safe_dump(content))

    def hdf5(name, **tables):
        with h5py.File(folder / f"{name}.hdf5", "w") as file:
            for key, table in tables.items():
                file[key] = (
                    np.rec.fromarrays(np.broadcast_arrays(*table.values()), names=list(table))
                    if isinstance(table, dict)
                    else table
                )

    def of_isotopes(value):
        return dict.fromkeys(("U235", "Pu239"), value)

    def rates():
        return {period: {name: [0.5, 0.1] for name in metres} for period in periods}

    parameters("reactor_fission_fractions", fission_fractions=of_isotopes(0.5))
    parameters("reactor_energy_per_fission", energy_per_fission={"U235": [200, 0.3], "Pu239": [200, 0.3]})
    parameters("antineutrinos_per_fission_huber_mueller", antineutrinos_per_fission=of_isotopes(2.0))
    scales = {"U235": [1, 5], "Pu239": [1, 5]}
    parameters("reactor_fission_fractions_scale", "fission_fractions_scale", fission_fractions_scale=scales)
    factors = {"efficiency_factor": [1, 0.1], "energy_scale_factor": [1, 0.2]}
    parameters("detector_relative", "detector_relative", detector_relative=factors)
    parameters("baselines", baseline={name: {"R1": length} for name, length in metres.items()})
    parameters("detector_n_protons_nominal", n_protons_nominal_ad=1.0e31)
    parameters("detector_n_protons_correction", n_protons_correction=dict.fromkeys(metres, 1.0))
    parameters("detector_efficiency", efficiency=0.8)
    parameters("detector_eres", eres={"a_nonuniform": [0.0, 30], "b_stat": [0.03, 30], "c_noise": [0.0, 30]})
    parameters("detector_iav_offdiag_scale", iav_offdiag_scale_factor=[1, 0.04])
    parameters("reactor_thermal_power_nominal", nominal_thermal_power=3.0)
    parameters("reactor_thermal_power_uncertainty", thermal_power_scale=[1, 0.5])
    parameters("reactor_snf", snf_scale=[1, 30])
    parameters("reactor_nonequilibrium_correction", nonequilibrium_scale=[1, 30])
    parameters("background_rate_scale_accidentals", accidentals=[1, 1])
    parameters("background_rates_correlated", amc=rates())
    parameters("background_rates_uncorrelated", alpha_neutron=rates())
    parameters("survival_probability", SinSq2Theta13=0.08, DeltaMSq32=2.5e-3)
    parameters("survival_probability_solar", DeltaMSq21=[7.53e-5, 2e-6], SinSq2Theta12=[0.851, 0.02])
    (folder / "parameters" / "final_erec_bin_edges.tsv").write_text("E_rec_MeV\n0.7\n2\n2.5\n3\n3.5\n4\n5\n6\n12\n")
    (folder / "parameters" / "reactor_antineutrino_spectrum_edges.tsv").write_text("E_neutrino_MeV\n1.8\n3.5\n5\n8\n")

    energies, edges = np.linspace(1.81, 12, 20_000), np.linspace(0, 12, 241)
    spectrum, nothing = (
        {"E_MeV": energies[::100], "N_density": 6 * np.exp(-0.8 * energies[::100])},
        {"E_MeV": [1.8, 4], "C": 0.0},
    )
    hdf5("reactor_antineutrino_spectra_hm", **of_isotopes(spectrum))
    hdf5("nonequilibrium_correction", U235=nothing)
    hdf5("snf_correction", R1=nothing)
    hdf5("detector_lsnl_curves", nominal={"E_MeV": [1.0, 12], "f": 1.0}, pull0={"E_MeV": [1.0, 12], "f": [1.01, 1]})
    hdf5("detector_iav_matrix", iav_matrix=np.eye(240))
    hdf5("neutrino_rate", R1={"day": np.arange(0, 2100, 7), "neutrino_rate_per_s": 2e20})
    days = {
        "day": np.arange(2100),
        "n_det": np.repeat([6, 8, 7], 700),
        "eff_livetime": 86_400.0,
        "rate_accidentals": 2.0,
    }
    hdf5("dayabay_dataset/dayabay_daily_detector_data", **dict.fromkeys(metres, days))
    bins, events, (deposits, cross_sections) = (
        {"E_min_MeV": edges[:-1], "E_max_MeV": edges[1:]},
        {},
        positrons(energies),
    )
    for name, length in metres.items():
        p = probabilities(**TRUE, baseline=length / 1e3, energy=energies / 1e3, antineutrino=True)[:, 0, 0]
        fluence = (
            1e20
            * 700
            * 86_400
            * 6
            * np.exp(-0.8 * energies)
            * (energies[1] - energies[0])
            / (4e4 * math.pi * length**2)
        )
        signal = np.histogram(deposits, edges, weights=0.8e31 * fluence * p * cross_sections)[0]
        events[f"ibd_spectrum_{name}"] = bins | {"N": signal + 3 * 700 / 240}
    shapes = [f"spectrum_shape_{kind}_{name}" for kind in ("accidentals", "amc", "alpha_neutron") for name in metres]
    for period in periods:
        hdf5(f"dayabay_dataset/dayabay_ibd_spectra_{period}", **events)
        hdf5(f"dayabay_dataset/dayabay_background_spectra_{period}", **dict.fromkeys(shapes, bins | {"N": 1 / 240}))
    return folder
