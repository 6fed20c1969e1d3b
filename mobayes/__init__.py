"""How strongly the data favour the normal neutrino mass ordering, and how much of that is the prior."""

from mobayes.lazy import exports

__version__ = "0.2.0"

_NAMES = {
    "analysis.bayes": ("evidence", "table"),
    "analysis.calibration": ("calibrate", "read_calibration"),
    "analysis.catalogue": ("catalogue",),
    "analysis.citations": ("cite",),
    "analysis.conversion": ("convert_file",),
    "analysis.explanation": ("explain",),
    "analysis.posteriors": ("posterior",),
    "analysis.scanning": ("scan",),
    "errors": ("ComputationError", "InputError", "MobayesError"),
    "jobs.run": ("run_job",),
    "jobs.summary": ("summary",),
    "lbl": (),
    "model.likelihood": ("Likelihood",),
    "model.masses": ("Masses",),
    "model.presets": ("likelihood",),
    "model.sum_chain": ("sum_samples",),
    "model.sum_table": ("sum_table",),
    "model.terms": ("Custom",),
    "plots.comparison": ("plot_comparison",),
    "plots.corner": ("corner",),
    "plots.posterior": ("plot_posterior",),
    "plots.scan": ("plot_scan",),
    "plots.sensitivity": ("plot_sensitivity",),
    "plots.summary": ("plot",),
    "plots.waterfall": ("plot_explanation",),
    "readers.chains": ("read_chain",),
    "readers.nufit": ("read_osc_table",),
    "readers.presets": ("read_presets",),
    "readers.results": ("load_results",),
    "readers.sum_table": ("read_sum_table",),
    "results": ("BayesFactor", "Evidence", "Table"),
    "scale": ("Verdict", "convert"),
}
__all__, __getattr__, __dir__ = exports(__name__, _NAMES)
