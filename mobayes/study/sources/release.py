"""A public release of an experiment's data."""

from mobayes.core.errors import InputError, match_name
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source

_SHIPPED = ("nova-2020", "t2k-2023")


class ReleaseSource(Source, frozen=True, kw_only=True):
    """``release`` names it, and ``path`` is its folder as published. Daya Bay's is found in its package.

    With ``altered``, files may differ from the published ones. With ``series``, no file is read: the map that mobayes
    computed from the release stands in for it.
    """

    type = "release"
    path_fields = ("path",)

    release: str
    path: str | None = None
    altered: bool = False
    series: bool = False

    def load(self, name: str) -> Term:
        from mobayes.experiments.maps import Chi2Map
        from mobayes.experiments.profiled import maps_of_series
        from mobayes.experiments.releases.catalogue import RELEASES, read_release
        from mobayes.experiments.series import read_series
        from mobayes.globalfit.term.oscillation import OscillationData

        release = match_name(self.release, RELEASES, "release")
        about, files = RELEASES[release], {}
        if self.series:
            if self.path is not None or release not in _SHIPPED:
                raise InputError(f"`series` takes the place of `path`, and only for {' and '.join(_SHIPPED)}.")
            maps, remarks = maps_of_series(release, read_series(release)), [about.caveat]
        else:
            content = read_release(release, self.path, self.altered)
            maps, remarks = [Chi2Map(release, grids) for grids in content.maps], content.remarks()
            if content.spectra is not None:
                from mobayes.globalfit.profiling import profiled_map

                maps.append(profiled_map(content.spectra))
            files = content.folder.hashes()
        return OscillationData.of_maps(
            maps,
            name=name or release,
            contains=(about.experiment,),
            probe=about.probe,
            source=about.source,
            files=files,
            ln_b_error=about.ln_b_error,
            remarks=tuple(remarks),
        )

    def default_name(self) -> str:
        return self.release
