"""Calls an installed GLoBES (arXiv:hep-ph/0701187) through ctypes, as a peer to compare with."""

import contextlib
import ctypes
import ctypes.util
import math
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_void_p
from pathlib import Path

import numpy as np

ALL = -1  # experiments or rules
NUMBERS = POINTER(c_double)
SIGNATURES = {  # the result, then the arguments
    "glbInit": (None, c_char_p),
    "glbClearExperimentList": (None,),
    "glbDefineAEDLVariable": (None, c_char_p, c_double),
    "glbInitExperiment": (c_int, c_char_p, c_void_p, c_void_p),
    "glbAllocParams": (c_void_p,),
    "glbDefineParams": (c_void_p, c_void_p, *[c_double] * 6),
    "glbSetDensityParams": (c_void_p, c_void_p, c_double, c_int),
    "glbGetOscParams": (c_double, c_void_p, c_int),
    "glbSetOscillationParameters": (c_int, c_void_p),
    "glbSetCentralValues": (c_int, c_void_p),
    "glbSetInputErrors": (c_int, c_void_p),
    "glbSetRates": (None,),
    "glbGetNumberOfBins": (c_int, c_int),
    "glbGetSignalRatePtr": (NUMBERS, c_int, c_int),
    "glbGetBGRatePtr": (NUMBERS, c_int, c_int),
    "glbChiSys": (c_double, c_void_p, c_int, c_int),
    "glbChiAll": (c_double, c_void_p, c_void_p, c_int),
}


def find():
    """The library named by the variable LIBGLOBES, or the one on the system's path, or None."""
    return os.environ.get("LIBGLOBES") or ctypes.util.find_library("globes")


class Globes:
    """A point is (|dm32|, δCP, s23², θ12, θ13, dm21, density factor), as in mobayes."""

    def __init__(self, library):
        self.c = ctypes.CDLL(library)
        for name, (result, *arguments) in SIGNATURES.items():
            function = getattr(self.c, name)
            function.restype, function.argtypes = result, arguments
        os.environ["GLB_PATH"] = "."  # else it keeps to the working directory of this moment
        self.c.glbInit(b"bench_globes")

    def load(self, path, **variables):
        self.c.glbClearExperimentList()
        for name, value in variables.items():
            self.c.glbDefineAEDLVariable(name.encode(), value)
        experiments = ctypes.addressof(c_void_p.in_dll(self.c, "glb_experiment_list"))
        count = ctypes.addressof(c_int.in_dll(self.c, "glb_num_of_exps"))
        with contextlib.chdir(Path(path).parent):  # its paths start from the working directory
            status = self.c.glbInitExperiment(Path(path).name.encode(), experiments, count)
        if status not in (0, -1):  # -1 says that defaults filled in some settings
            raise ValueError(f"GLoBES refuses {path}")

    def set_truth(self, point, ordering):
        self.c.glbSetOscillationParameters(self._parameters(point, ordering))
        self.c.glbSetRates()

    def rates(self, rule):
        """The true signal and background of a rule, as [2, bin]."""
        bins = self.c.glbGetNumberOfBins(0)
        return np.array([self.c.glbGetSignalRatePtr(0, rule)[:bins], self.c.glbGetBGRatePtr(0, rule)[:bins]])

    def chi2(self, point, ordering):
        """Minimised over the pulls, without the priors of the oscillation parameters."""
        return self.c.glbChiSys(self._parameters(point, ordering), ALL, ALL)

    def global_fit(self, experiment, ordering):
        """The lowest χ² of eight descents, from both octants and four δCP, that end in the ordering asked for."""
        priors, density = experiment.priors().under(ordering), experiment.density_prior()
        centre = [prior.true for prior in (*priors, density)]
        widths = (priors.theta12.sd, priors.theta13.sd, 0, 0, priors.dm21.sd, 0)
        self.c.glbSetCentralValues(self._parameters(centre, ordering))
        self.c.glbSetInputErrors(self._allocated(widths, density.sd))
        lowest, end = math.inf, self.c.glbAllocParams()
        for s23sq in (0.45, 0.55):
            for delta in np.radians([-90, 0, 90, 180]):
                chi2 = self.c.glbChiAll(self._parameters([centre[0], delta, s23sq, *centre[3:]], ordering), end, ALL)
                if (self.c.glbGetOscParams(end, 5) > 0) == (ordering == "NO"):
                    lowest = min(lowest, chi2)
        return lowest

    def _parameters(self, point, ordering):
        dm32, delta, s23sq, theta12, theta13, dm21, density = point[:7]
        dm31 = (dm32 if ordering == "NO" else -dm32) + dm21
        return self._allocated((theta12, theta13, math.asin(math.sqrt(s23sq)), delta, dm21, dm31), density)

    def _allocated(self, six, density):
        parameters = self.c.glbDefineParams(self.c.glbAllocParams(), *six)
        return self.c.glbSetDensityParams(parameters, density, ALL)
