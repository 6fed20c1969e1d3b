"""CosmoMC and GetDist: ``ROOT.paramnames``, with ``ROOT.ranges`` and the run's settings if they are there."""

import re
from dataclasses import replace

from mobayes.readers.chains.layout import Layout, Parameter
from mobayes.readers.chains.locate import ChainFiles
from mobayes.readers.columns import is_number


def describe(files: ChainFiles) -> Layout:
    layout = Layout("text")
    if names := files.beside(".paramnames"):
        layout.sampler = "CosmoMC/GetDist"
        layout.read_paramnames(names)
    if ranges := files.beside(".ranges"):
        for name, low, high in re.findall(r"^[ \t]*(\S+)[ \t]+(\S+)[ \t]+(\S+)", layout.read(ranges), re.MULTILINE):
            if is_number(low):  # N stands for no limit
                start = float(low.replace(",", "."))
                known = layout.parameters.get(name, Parameter())
                layout.parameters[name] = replace(known, start=start, fixed=f"{start:g}" * (low == high))
    if settings := files.beside(".inputparams", ".ini"):
        for name in re.findall(r"^[ \t]*prior\[(\w+)\][ \t]*=[ \t]*\S", layout.read(settings), re.MULTILINE):
            layout.parameters[name] = Parameter(not_flat=f"has a Gaussian prior in {settings.name}")
    if properties := files.beside(".properties.ini"):
        stated = dict(re.findall(r"^[ \t]*(\w+)[ \t]*=[ \t]*(\w+)", layout.read(properties).casefold(), re.MULTILINE))
        layout.nested = stated.get("sampler") == "nested"
        layout.has_burn_in = stated.get("sampler", "mcmc") == "mcmc" and stated.get("burn_removed", "f")[0] != "t"
    return layout
