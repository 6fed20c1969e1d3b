"""How strongly the data favour the normal neutrino mass ordering, and how much of that is the prior."""

from mobayes.core.lazy import exports

__version__ = "0.2.0"

_NAMES = {
    "analyses.bayes": ("evidence", "table"),
    "analyses.calibration": ("calibrate", "read_calibration"),
    "analyses.catalogue": ("catalogue",),
    "present.citations": ("cite",),
    "analyses.conversion": ("convert_file",),
    "analyses.explanation": ("explain",),
    "analyses.posteriors": ("posterior",),
    "analyses.scanning": ("scan",),
    "core.errors": ("ComputationError", "InputError", "MobayesError"),
    "analyses.job": ("run_job",),
    "analyses.summary": ("summary",),
    "lbl": (),
    "likelihoods.term": ("Likelihood",),
    "physics.masses": ("Masses",),
    "study.presets": ("likelihood",),
    "likelihoods.sum_chain": ("sum_samples",),
    "likelihoods.sum_table": ("sum_table",),
    "likelihoods.custom": ("Custom",),
    "present.figures.comparison": ("plot_comparison",),
    "present.figures.corner": ("corner",),
    "present.figures.posterior": ("plot_posterior",),
    "present.figures.scan": ("plot_scan",),
    "present.figures.sensitivity": ("plot_sensitivity",),
    "present.figures.summary": ("plot",),
    "present.figures.waterfall": ("plot_explanation",),
    "formats.chains": ("read_chain",),
    "formats.nufit": ("read_osc_table",),
    "study.preset_files": ("read_presets",),
    "formats.results": ("load_results",),
    "formats.sum_table": ("read_sum_table",),
    "results.bayes_factor": ("BayesFactor", "Evidence", "Table"),
    "scale": ("Verdict", "convert"),
}
__all__, __getattr__, __dir__ = exports(__name__, _NAMES)
